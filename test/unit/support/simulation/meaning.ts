import { readCertificate } from '../../../../src/pki/certificate.ts';
import type { State } from './world.ts';

function identityIn(pem: string) {
  const { commonName, organizations, altNames, usages, x509 } = readCertificate(pem)!;
  return JSON.stringify([commonName, organizations, altNames, usages, x509.issuer]);
}

/** Keys, tokens and times are new in each run. Who a certificate is for is not. */
export function withoutChance(text: string): string {
  return text
    .replace(/LS0tLS1CRUdJTi[\w+/=]+/g, (data) => Buffer.from(data, 'base64').toString())
    .replace(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g, identityIn)
    .replace(/-----BEGIN [A-Z ]*KEY-----[^-]+-----END [A-Z ]*KEY-----/g, 'KEY')
    .replace(/(bootstrap-token-|jws-kubeconfig-)[a-z0-9]{6}\b/g, '$1ID')
    .replace(/"(token-id|token-secret|expiration|uid|jws-kubeconfig-ID)":"[^"]*"/g, '$1')
    .replace(/\d{4}(-\d\d){5}/g, 'TIME');
}

function journalMeaning(text: string) {
  const { run, caFingerprint, ...rest } = JSON.parse(text);
  const { phases: _phases, startedAt: _startedAt, finishedAt, tokenIds, ...asked } = run ?? {};
  return { ...rest, asked, finished: !!finishedAt, tokens: tokenIds?.length, knowsCa: !!caFingerprint };
}

/** A host and its cluster, as two runs that both did the job have them in common. */
export function meaningOf({ entries, objects, kubeletRuns }: State) {
  const files = [...entries].flatMap(([path, entry]) => {
    if (entry.type === 'removed' || entry.type === 'lower') return [];
    if (entry.type === 'symlink') return [[path, withoutChance(entry.target)]];
    const text = entry.type === 'file' ? entry.content.toString() : '';
    return [
      [withoutChance(path), [entry.mode, path.endsWith('/state.json') ? journalMeaning(text) : withoutChance(text)]],
    ];
  });
  // Kubernetes itself clears signing requests away.
  const lasting = [...objects].filter(([path]) => !path.includes('/certificatesigningrequests/'));
  const stored = lasting.map(([path, object]) => withoutChance(`${path} ${JSON.stringify(object)}`));
  return { files: Object.fromEntries(files), objects: stored.toSorted(), kubeletRuns };
}
