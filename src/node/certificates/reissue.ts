// Shared by certificates and kubeconfigs: deciding whether to issue a new certificate, and issuing it.
import { milliseconds } from '../../model/duration.ts';
import { failed } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { keyAlgorithmOf } from '../../model/releases.ts';
import { advice, command } from '../../model/remedy.ts';
import { canSign, type Authority } from '../../pki/authority.ts';
import type { Identity } from '../../pki/certificate.ts';
import { lifetimeFromNow } from '../../pki/clock.ts';
import type { LeafEntry } from '../../pki/inventory.ts';
import { issueCertificate, type Signer } from '../../pki/issue.ts';
import { algorithmOf, privateKeyPem, readPrivateKey } from '../../pki/keys.ts';
import type { Expectation, Mismatch } from '../../pki/mismatch.ts';
import type { FilesContext } from '../context.ts';
import { mayReplace } from '../converge-file.ts';
import { identityFor } from './kubelet-client.ts';

export const HAVE_CA_SIGN = advice(
  'Have the CA sign it. `nodeboot certs generate-csr` generates the keys and the requests.',
);

/** The algorithm that the user asked for, if any. The default alone never causes a key to be replaced. */
export function chosenAlgorithm({ settings, origins }: FilesContext): string | undefined {
  const algorithm = keyAlgorithmOf(settings.cluster);
  const named = origins.some(({ field }) => field === 'encryptionAlgorithm');
  return named || algorithm !== 'RSA-2048' ? algorithm : undefined;
}

export function expectationFor(context: FilesContext, authority: Authority, identity: Identity): Expectation {
  const algorithm = canSign(authority) ? chosenAlgorithm(context) : undefined;
  return { authority, identity, now: context.host.clock.now(), algorithm };
}

/** Returns the signer if the file must be generated now. `problem` is undefined if the file matches the settings. */
export function signerIfNeeded(
  context: FilesContext,
  authority: Authority,
  path: string,
  problem: Mismatch | 'missing' | undefined,
): Signer | undefined {
  if (problem === undefined) return undefined;
  const cause = `${path} ${problem === 'missing' ? 'is missing' : problem.reason}`;
  if (canSign(authority)) {
    if (problem === 'missing') return authority;
    const fix =
      problem.kind === 'out-of-date'
        ? command('Renew it.', 'nodeboot', 'certs', 'renew', 'all')
        : advice('Remove it and run this command again.');
    const unusable = warningFinding('credential-misfit', `${cause}, and was left as it is.`, { remedies: [fix] });
    return mayReplace(context, path, problem.kind === 'different' ? undefined : unusable) ? authority : undefined;
  }

  const external = `${cause}, and cannot be generated here: ${authority.keyPath} is missing, so the CA is treated as external.`;
  if (problem !== 'missing' && problem.kind === 'different') {
    context.report(warningFinding('credential-misfit', external));
    return undefined;
  }
  throw failed('external-ca-incomplete', external, {
    remedies: [HAVE_CA_SIGN, advice(`If the CA is not meant to be external, restore its key to ${authority.keyPath}.`)],
  });
}

/** Reuses the existing key if its algorithm matches, so that a new certificate is one atomic write. */
export async function issuePair(
  context: FilesContext,
  entry: Pick<LeafEntry, 'name' | 'identity'>,
  signer: Signer,
  presentKeyPem?: string,
  notBefore?: number,
): Promise<{ certPem: string; keyPem: string }> {
  const { host, settings, keys } = context;
  const [present, algorithm] = [readPrivateKey(presentKeyPem), keyAlgorithmOf(settings.cluster)];
  const key = present && algorithmOf(present) === algorithm ? present : await keys.take(algorithm, entry.name);
  const lifetime = lifetimeFromNow(host, settings, milliseconds(settings.cluster.certificateValidityPeriod));
  const certPem = issueCertificate(identityFor(context, entry), key, signer, { ...lifetime, notBefore });
  return { certPem, keyPem: privateKeyPem(key) };
}
