import type { Host } from '../host/host.ts';
import type { OutputKind } from '../host/output-file.ts';
import type { Finding } from '../model/finding.ts';
import { digString, type Json } from '../model/json.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import { toJson } from './reader/tree.ts';
import { KIND_NAMES, KINDS, withHeader } from './schema/kinds.ts';
import { validateFile } from './validate.ts';

/** Only unedited output matches, since a file that a user wrote or edited cannot be regenerated. */
export const MIGRATED: OutputKind = {
  name: 'a file that config migrate wrote',
  matches(start) {
    const documents = start
      .toString()
      .split(/^---\n/m)
      .map(tryFromYaml);
    const isCurrent = Object.values(KINDS).some(
      ({ apiVersion }) => apiVersion === digString(documents[0], 'apiVersion'),
    );
    return isCurrent && documents.map(toYaml).join('---\n') === start.toString();
  },
};

/**
 * The same settings in the current version, with values in the wrong form corrected. No defaults are filled in: they
 * would tie the file to the host on which it was migrated.
 */
export async function migrateFile(host: Host, path: string): Promise<{ documents: Json[]; findings: Finding[] }> {
  const { documents, findings } = await validateFile(host, path);
  const own = documents.all(KIND_NAMES).map((document) => withHeader(document.kind, document.contents()));
  return {
    documents: [...own, ...documents.foreign.map(toJson)],
    findings: findings.filter(({ id }) => id !== 'config-old-version' && id !== 'config-slip'),
  };
}
