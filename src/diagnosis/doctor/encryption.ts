import type { KubeClient } from '../../kube/client.ts';
import { KEYRING, STORE_KEYS_AGAIN } from '../../kube/keyring.ts';
import { describeReference } from '../../kube/resources.ts';
import type { Context } from '../../host/context.ts';
import type { ControlPlaneSettings, NodeSettings } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { ENCRYPTION_FLAG, keyFilePath } from '../../model/maintenance.ts';
import { listNames } from '../../model/names.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { readEncryptionProgress, readKeyFile, usesKeyFile, type EncryptionProgress } from '../../state/encryption.ts';

export function encryptionUnfinished({ stage, waitingFor }: EncryptionProgress): Finding {
  const names = listNames(waitingFor);
  const cause =
    stage === 'done'
      ? `Nothing shows that ${names} has the cluster's encryption key, so it cannot be rotated.`
      : `The encryption of Secrets is at the stage ${stage}${names && `, and waits for ${names}`}.`;
  const remedies = [
    advice(
      'Each control plane does its part through `nodeboot maintain`. If one does not, `nodeboot doctor` there says why.',
    ),
    advice('Remove one that is lost for good, with `nodeboot etcd remove NAME --delete-node`.'),
  ];
  return warningFinding('encryption-unfinished', cause, { remedies });
}

export async function examineKeyFile({ host: { files } }: Context, { cluster }: NodeSettings): Promise<Finding[]> {
  const read = await attemptRead(() => readKeyFile(files, cluster));
  if (read.status === 'unreadable') return read.failure.findings;
  if (read.value && (await usesKeyFile(files, cluster))) return [];
  const cause = read.value
    ? `The API server's manifest has lost --${ENCRYPTION_FLAG}=${keyFilePath(cluster)}.`
    : `${keyFilePath(cluster)} is missing, so the API server cannot start again.`;
  const remedy = read.value
    ? advice('Put it back.')
    : command('While any API server still runs, fetch the keys:', 'nodeboot', 'reconfigure');
  return [errorFinding('encryption-keys-unusable', cause, { remedies: [remedy] })];
}

export async function examineEncryption(
  context: Context,
  settings: ControlPlaneSettings,
  api: KubeClient,
): Promise<Finding[]> {
  const read = await attemptRead(() => readEncryptionProgress(context, api, settings));
  if (read.status === 'unreadable') return read.failure.findings;
  if (read.status === 'absent') {
    const cause = `${describeReference(KEYRING)} is missing, so no control plane can join.`;
    return [warningFinding('encryption-keys-unusable', cause, { remedies: [STORE_KEYS_AGAIN] })];
  }
  const isFinished = read.value.stage === 'done' && read.value.waitingFor.length === 0;
  return isFinished ? [] : [encryptionUnfinished(read.value)];
}
