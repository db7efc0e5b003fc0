import type { Host } from '../host/host.ts';
import type { Finding } from '../model/finding.ts';
import type { Json } from '../model/json.ts';
import { toJson } from './reader/tree.ts';
import { withHeader } from './schema/kinds.ts';
import { validateFile } from './validate.ts';

/**
 * The same settings in the current version, with slips put right. No defaults are filled in: they would tie the file
 * to the host on which it was migrated.
 */
export async function migrateFile(host: Host, path: string): Promise<{ documents: Json[]; findings: Finding[] }> {
  const { documents, findings } = await validateFile(host, path);
  const own = documents.kinds.map((kind) => withHeader(kind, documents.open(kind).contents()));
  return {
    documents: [...own, ...documents.foreign.map(toJson)],
    findings: findings.filter(({ id }) => id !== 'config-old-version' && id !== 'config-slip'),
  };
}
