import type { Host } from '../host/host.ts';
import { isError } from '../model/finding.ts';
import { convertOldVersions } from './convert.ts';
import { Documents } from './documents.ts';
import { readSource } from './reader/source.ts';
import type { Kind } from './schema/kinds.ts';

/**
 * Reads a file, if there is one, for a command that uses documents of these kinds, and converts them to the current
 * version. One file may serve several commands, so documents of other kinds are not checked.
 */
export async function openConfiguration(host: Host, path: unknown, kinds: Kind[]): Promise<Documents> {
  const source = typeof path === 'string' && path !== '' ? await readSource(host, path) : undefined;
  const documents = new Documents(source);
  const { report } = documents;
  if (source && documents.all(kinds).length === 0) {
    const found = documents.kinds.length > 0 ? `only ${documents.kinds.join(' and ')}` : 'no kubeadm document';
    const fix = `This command reads ${kinds.join(', ')}.`;
    if (!report.findings.some(isError)) report.error('config-document', source.name, `there is ${found} in it.`, fix);
    // Listing the missing fields of an absent document would only hide the cause.
    report.conclude();
  }
  // One warning for a file is enough.
  const old = documents.all(kinds).find(({ isOld }) => isOld);
  if (old) {
    const fix = 'Rewrite the file with: nodeboot config migrate --old-config FILE';
    report.warn(
      'config-old-version',
      old.tree.where,
      `apiVersion ${old.apiVersion} is old, and has been converted.`,
      fix,
    );
  }
  convertOldVersions(documents, kinds);
  return documents;
}
