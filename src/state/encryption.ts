// Which encryption keys this node has, and which the other control planes have.
import { encryptionConfig, keyName, type KeyFile } from '../../templates/encryption-config.ts';
import { etcdOfThisNode, reachEtcd } from '../etcd/access.ts';
import { rethrowExplained } from '../etcd/errors.ts';
import { labelOf, peerAddress, type Member } from '../etcd/member.ts';
import type { Context } from '../host/context.ts';
import type { Files } from '../host/files.ts';
import * as controlPlanes from '../kube/control-planes.ts';
import { parseEncryptionConfig } from '../kube/encryption.ts';
import { encryptsAt, readKeyring, type Keyring, type Stage } from '../kube/keyring.ts';
import { podArguments, readManifest } from '../kube/manifest.ts';
import { argumentValue } from '../model/arguments.ts';
import type { ClusterConfiguration, ControlPlaneSettings } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import { sameMeaning } from '../model/json.ts';
import { ENCRYPTION_FLAG, keyFilePath } from '../model/maintenance.ts';
import { manifestPath } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { canonicalName } from '../pki/certificate.ts';
import { RETRY_MS } from './current-settings.ts';

/** On a Node: the providers that its API server has loaded, such as `key-1a2b,identity`. */
export const PROVIDERS_ANNOTATION = 'nodeboot/encryption-providers';

/** Also fields of `--json`. */
export interface EncryptionProgress {
  stage: Stage;
  keys: string[];
  /** The control planes that have not finished the stage. */
  waitingFor: string[];
}

function providers(names: string[], encrypts: boolean): string {
  return (encrypts ? [...names, 'identity'] : ['identity', ...names]).join();
}

export function providersOfFile({ keys, encrypts }: KeyFile): string {
  return providers(keys.map(keyName), encrypts);
}

export function providersOfKeyring(keyring: Keyring): string {
  return providers(keyring.names, encryptsAt(keyring));
}

export async function usesKeyFile(files: Files, cluster: ClusterConfiguration): Promise<boolean> {
  const flags = podArguments(await readManifest(files, 'kube-apiserver'));
  return argumentValue(flags, ENCRYPTION_FLAG) === keyFilePath(cluster);
}

/** Refuses an edited file, since the next stage would drop whatever was added to it. */
export async function readKeyFile(files: Files, cluster: ClusterConfiguration): Promise<KeyFile | undefined> {
  const text = await files.read(keyFilePath(cluster));
  if (text === undefined) return undefined;
  const { keys = [], encrypts = false } = parseEncryptionConfig(text) ?? {};
  const file = { keys: keys.map(({ secret }) => secret), encrypts };
  if (keys.length > 0 && sameMeaning(tryFromYaml(text), encryptionConfig(file))) return file;
  throw refused('encryption-keys-unusable', `${keyFilePath(cluster)} was edited, or is damaged.`, {
    remedies: [
      advice(
        'Undo the edit. Or, if nothing is encrypted with a key of your own, move the file away and run `nodeboot reconfigure`.',
      ),
    ],
  });
}

async function stackedMembers(context: Context): Promise<Member[]> {
  const { files } = context.host;
  if (!(await files.exists(manifestPath('etcd')))) return [];
  const etcd = await reachEtcd(context, await etcdOfThisNode(files), { timeoutMs: RETRY_MS });
  return etcd.members().catch(rethrowExplained);
}

/**
 * The control planes that have not loaded these providers. One whose Node was deleted may come back, and one that is
 * joining has none yet, so API servers and etcd members without a Node count too.
 */
export async function controlPlanesWithout(
  context: Context,
  api: controlPlanes.ReadingApi,
  { localAPIEndpoint }: ControlPlaneSettings,
  wanted: string,
): Promise<string[]> {
  const [nodes, pods, serving, members] = await Promise.all([
    controlPlanes.controlPlaneNodes(api),
    controlPlanes.apiServerPods(api),
    controlPlanes.apiServerAddresses(api),
    stackedMembers(context),
  ]);
  const loaded = new Map(nodes.map(({ metadata }) => [metadata?.name, metadata?.annotations?.[PROVIDERS_ANNOTATION]]));
  const names = new Set([...loaded.keys(), ...pods.map(({ spec }) => spec?.nodeName)].flatMap((name) => name ?? []));
  const addresses = new Set([
    canonicalName(localAPIEndpoint.advertiseAddress),
    ...controlPlanes.addressesOf(nodes, pods),
  ]);
  const hasNode = ({ name, peerUrls }: Member): boolean =>
    names.has(name) || peerUrls.some((url) => addresses.has(canonicalName(peerAddress(url).host)));
  return [
    ...[...names].filter((name) => loaded.get(name) !== wanted).toSorted(),
    ...members.filter((member) => !hasNode(member)).map((member) => `the etcd member ${labelOf(member)}`),
    ...serving.filter((address) => !addresses.has(address)).map((address) => `the API server at ${address}`),
  ];
}

/** Undefined if the cluster has no keys. */
export async function readEncryptionProgress(
  context: Context,
  api: controlPlanes.ReadingApi,
  settings: ControlPlaneSettings,
): Promise<EncryptionProgress | undefined> {
  const keyring = await readKeyring(api);
  if (!keyring) return undefined;
  const waitingFor = await controlPlanesWithout(context, api, settings, providersOfKeyring(keyring));
  return { stage: keyring.stage, keys: keyring.names, waitingFor };
}
