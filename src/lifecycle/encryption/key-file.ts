// Writes this node's EncryptionConfiguration. No rollback undoes that: each stage's file can read every Secret.
import { encryptionConfig, type KeyFile } from '../../../templates/encryption-config.ts';
import { podFlag } from '../../diagnosis/checks/pod-command.ts';
import { hasData } from '../../etcd/local.ts';
import type { KubeClient } from '../../kube/client.ts';
import { apiServerPods, controlPlaneNodes, type ReadingApi } from '../../kube/control-planes.ts';
import * as keyrings from '../../kube/keyring.ts';
import { describeReference } from '../../kube/resources.ts';
import { refused } from '../../model/failure.ts';
import { ENCRYPTION_FLAG, keyFilePath } from '../../model/maintenance.ts';
import { listNames } from '../../model/names.ts';
import { BACKUPS_DIR } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { toYaml } from '../../model/yaml.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { copyInto } from '../../node/copies.ts';
import { markUnknown } from '../../node/loaded-inputs.ts';
import { PROVIDERS_ANNOTATION, providersOfFile, readKeyFile, usesKeyFile } from '../../state/encryption.ts';
import { copiesName } from '../previous-files.ts';
import { refuseToLose } from './rewrite.ts';

type Api = ReadingApi & Pick<KubeClient, 'create' | 'replace'>;

export async function ownSealingKey({ host, settings }: ControlPlaneContext): Promise<string> {
  return keyrings.sealingKey(await host.files.read(`${settings.cluster.certificatesDir}/sa.key`));
}

async function writeKeyFile(context: ControlPlaneContext, file: KeyFile): Promise<boolean> {
  const { host, journal, settings } = context;
  const path = keyFilePath(settings.cluster);
  const present = await readKeyFile(host.files, settings.cluster);
  if (present && providersOfFile(present) === providersOfFile(file)) return false;
  const isInUse = await usesKeyFile(host.files, settings.cluster);
  const lost = present?.keys.filter((old) => !file.keys.some((key) => key.equals(old))) ?? [];
  if (lost.length > 0) {
    if (isInUse) await refuseToLose(context, lost);
    // Other tools' snapshots of etcd still need it.
    await copyInto(host.files, `${BACKUPS_DIR}/${copiesName('rotate-key', host.clock.now())}`, path);
  }
  if (isInUse) await markUnknown(journal, [path]);
  await host.files.write(path, toYaml(encryptionConfig(file)), 0o600);
  return true;
}

export async function followKeyring(context: ControlPlaneContext, keyring: keyrings.Keyring): Promise<boolean> {
  const present = await readKeyFile(context.host.files, context.settings.cluster);
  return writeKeyFile(context, keyrings.keyFileOf(keyring, await ownSealingKey(context), present?.keys));
}

/** For `init`, whose API server is the only one, and so encrypts from its start. */
export async function createKeyFile(context: ControlPlaneContext): Promise<boolean> {
  const { files } = context.host;
  const { cluster } = context.settings;
  if (await readKeyFile(files, cluster)) return false;
  if (
    (await usesKeyFile(files, cluster)) &&
    (!cluster.etcd.local || (await hasData(files, cluster.etcd.local.dataDir)))
  ) {
    throw refused(
      'encryption-keys-unusable',
      `${keyFilePath(cluster)} is missing. A new key would decrypt no Secret.`,
      {
        remedies: [command('While any API server still runs, fetch the keys:', 'nodeboot', 'reconfigure')],
      },
    );
  }
  return writeKeyFile(context, { keys: [keyrings.generateEncryptionKey()], encrypts: true });
}

async function refuseOtherKeys(api: Api): Promise<void> {
  const [nodes, pods] = await Promise.all([controlPlaneNodes(api), apiServerPods(api)]);
  const names = new Set([
    ...nodes.flatMap(({ metadata }) => (metadata?.annotations?.[PROVIDERS_ANNOTATION] && metadata.name) || []),
    ...pods.flatMap((pod) => (podFlag(pod, ENCRYPTION_FLAG) && pod.spec?.nodeName) || []),
  ]);
  if (names.size === 0) return;
  const cause = `The API server on ${listNames([...names])} already has encryption keys, which are not in ${describeReference(keyrings.KEYRING)}.`;
  throw refused('encryption-keys-unusable', cause, {
    remedies: [advice('If they are your own, leave encryptSecrets off.'), keyrings.STORE_KEYS_AGAIN],
  });
}

/**
 * For a running node. It only reads, and returns what gives the node the cluster's keys, or the cluster its first. A node
 * that has keys needs no API, so that it can be repaired.
 */
export async function planKeyFile(context: ControlPlaneContext, api: Api): Promise<() => Promise<boolean>> {
  const { files } = context.host;
  const { cluster } = context.settings;
  const [present, sealWith] = [await readKeyFile(files, cluster), await ownSealingKey(context)];
  const read = await attemptRead(() => keyrings.readKeyring(api));
  if (read.value) {
    const file = keyrings.keyFileOf(read.value, sealWith, present?.keys);
    return () => writeKeyFile(context, file);
  }
  if (present && (await usesKeyFile(files, cluster))) return async () => false;
  if (read.status === 'unreadable')
    throw refused(
      'encryption-keys-unusable',
      `The cluster's encryption keys cannot be fetched. ${read.failure.message}`,
      {
        remedies: [
          advice(`If this node had ${keyFilePath(cluster)}, copy it from another control plane or from a backup.`),
        ],
      },
    );
  await refuseOtherKeys(api);
  const first = { stage: 'add-key' as const, keys: [keyrings.generateEncryptionKey()], sealWith };
  return async () => followKeyring(context, await keyrings.storeKeyring(api, first));
}
