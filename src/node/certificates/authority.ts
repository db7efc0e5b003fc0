import { dirname, resolve } from 'node:path';
import { milliseconds } from '../../model/duration.ts';
import { failed, Failure } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { keyAlgorithmOf } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { canSign, loadAuthority, readCaKey } from '../../pki/authority.ts';
import { lifetimeFromNow } from '../../pki/clock.ts';
import {
  CERTIFICATE_MODE,
  KUBECONFIGS,
  leavesOf,
  pairPaths,
  SECRET_MODE,
  type AuthorityEntry,
} from '../../pki/inventory.ts';
import { issueAuthority } from '../../pki/issue.ts';
import { algorithmOf, privateKeyPem } from '../../pki/keys.ts';
import { inspectKubeconfig } from '../../pki/kubeconfig.ts';
import type { FilesContext } from '../context.ts';
import { chosenAlgorithm } from './reissue.ts';

/** The existing files that this CA would have signed. */
async function signedFiles({ host, settings, kubeconfigDir }: FilesContext, entry: AuthorityEntry): Promise<string[]> {
  const { certificatesDir } = settings.cluster;
  const leaves = leavesOf(entry.name).map((leaf) => pairPaths(certificatesDir, leaf).certPath);
  const found = await host.files.existing(leaves);
  // Kubeconfigs do not count for a separate --cert-dir, which may be for preparing another cluster's certificates.
  if (entry.name !== 'ca' || dirname(resolve(certificatesDir)) !== resolve(kubeconfigDir)) return found;
  for (const { name } of KUBECONFIGS) {
    const path = kubeconfigPath(name, kubeconfigDir);
    if ((await inspectKubeconfig(host.files, path))?.certPem) found.push(path);
  }
  return found;
}

function lostCa(entry: AuthorityEntry, certPath: string, signed: string[]): Failure {
  const cause = `${certPath} is missing, though ${entry.purpose} has been in use. Nothing would trust a new one.`;
  return failed('ca-lost', cause, {
    evidence: signed.length > 0 ? [{ source: 'signed by it', lines: signed }] : [],
    remedies: [
      advice(`Copy ${entry.file}.crt and ${entry.file}.key back from a backup or from another control plane.`),
      advice('To discard this node and start over, run `nodeboot reset`.'),
    ],
  });
}

/** Checks a CA that must already exist. It never modifies it. */
export async function checkAuthority(context: FilesContext, entry: AuthorityEntry): Promise<Outcome> {
  const { certificatesDir } = context.settings.cluster;
  const { certPath } = pairPaths(certificatesDir, entry);
  if (!(await context.host.files.exists(certPath))) throw lostCa(entry, certPath, await signedFiles(context, entry));
  const authority = await loadAuthority(context.host, certificatesDir, entry.name);
  if (!canSign(authority)) return unchanged('an external CA');
  const [present, chosen] = [algorithmOf(authority.key), chosenAlgorithm(context)];
  if (chosen && chosen !== present && context.overwrite) {
    const cause = `${authority.keyPath} is still an ${present} key, since a CA is never replaced. Other keys are ${chosen}.`;
    context.report(warningFinding('credential-misfit', cause));
  }
  return unchanged();
}

/** Generates a CA, unless one exists or has already signed something. */
export async function convergeAuthority(context: FilesContext, entry: AuthorityEntry): Promise<Outcome> {
  const { files } = context.host;
  const { cluster } = context.settings;
  const { certPath, keyPath } = pairPaths(cluster.certificatesDir, entry);
  if ((await files.exists(certPath)) || (await signedFiles(context, entry)).length > 0)
    return checkAuthority(context, entry);

  const leftOver = await files.read(keyPath);
  const key =
    leftOver === undefined
      ? await context.keys.take(keyAlgorithmOf(cluster), entry.name)
      : readCaKey(keyPath, leftOver);
  const lifetime = lifetimeFromNow(context.host, context.settings, milliseconds(cluster.caCertificateValidityPeriod));
  const certPem = issueAuthority(entry.commonName, key, lifetime);
  // Write the key first: a certificate without a key, left by a crash, would look like an external CA.
  if (leftOver === undefined) await files.write(keyPath, privateKeyPem(key), SECRET_MODE);
  await files.write(certPath, certPem, CERTIFICATE_MODE);
  return changedIf(true);
}
