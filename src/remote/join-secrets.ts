// The token and the certificate key of one run.
import type { JoinFields } from '../kube/join-command.ts';
import { generateCertificateKey } from '../kube/sealing.ts';
import { generateToken, splitToken, tokenRef } from '../kube/tokens.ts';
import { warningFinding } from '../model/finding.ts';
import { LOCK_FILE } from '../model/paths.ts';
import { command } from '../model/remedy.ts';
import type { ClusterContext } from './context.ts';
import { onHost } from './findings.ts';
import { KUBECTL } from './kubectl.ts';
import { programFailed, script, type RemoteHost } from './remote-host.ts';

/** In case the control plane loses power before it can delete the token. */
export const TOKEN_FIELDS = { ttl: '2h', description: 'For one run of nodeboot cluster apply' };

export type JoinSecrets = Pick<JoinFields, 'token' | 'certificateKey'>;

/** The control plane itself deletes them from the cluster when the run ends, so also if it is killed. */
export async function newSecrets(
  context: ClusterContext,
  host: RemoteHost,
  forControlPlanes: boolean,
): Promise<JoinSecrets> {
  const token = generateToken();
  const { id } = splitToken(token);
  const kubectl = [...KUBECTL, '--namespace=kube-system', '--request-timeout=10s'];
  const held = await host.hold(
    script('remote-token.sh', LOCK_FILE, tokenRef(id).name, String(forControlPlanes), ...kubectl),
  );
  if (!('release' in held)) throw programFailed('The shell', held);
  context.cleanUps.push(async () => {
    if ((await held.release().catch(() => undefined))?.status === 0) return;
    const cause = `The bootstrap token ${id} could not be deleted. If it was created, it expires within ${TOKEN_FIELDS.ttl}.`;
    const remedies = [command('To delete it now:', 'nodeboot', 'token', 'delete', id)];
    context.report(onHost(host.name, warningFinding('command-failed', cause, { remedies })));
  });
  return { token, certificateKey: forControlPlanes ? generateCertificateKey() : undefined };
}

/** For a cluster that exists. `init` stores them itself. */
export async function storeSecrets(host: RemoteHost, { token, certificateKey }: JoinSecrets): Promise<JoinFields> {
  const { ttl, description } = TOKEN_FIELDS;
  const create = ['token', 'create', '--token-file=-', `--ttl=${ttl}`, `--description=${description}`];
  const upload = ['init', 'phase', 'upload-certs', '--upload-certs', '--certificate-key-file=-'];
  const [{ endpoint, caCertHashes }] = await Promise.all([
    host.nodeboot<JoinFields>(create, { input: token }),
    certificateKey && host.nodeboot(upload, { input: certificateKey }),
  ]);
  return { endpoint, caCertHashes, token, certificateKey };
}
