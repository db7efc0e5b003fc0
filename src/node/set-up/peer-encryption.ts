// API servers that share an etcd must share its encryption, or each fails on the Secrets that another wrote.
import { posix } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { componentContainer, podFlag } from '../../diagnosis/checks/pod-command.ts';
import { isEtcdError } from '../../etcd/client.ts';
import { explainEtcdError } from '../../etcd/errors.ts';
import { poll } from '../../host/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { apiServerPods } from '../../kube/control-planes.ts';
import { keyLacking, parseEncryptionConfig, type EncryptionConfig } from '../../kube/encryption.ts';
import { keyFileOf, readKeyring, sealingKey, STORE_KEYS_AGAIN } from '../../kube/keyring.ts';
import { SYSTEM_NAMESPACE } from '../../kube/resources.ts';
import { milliseconds } from '../../model/duration.ts';
import { Failure } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { isIgnored } from '../../model/ignored-checks.ts';
import { ENCRYPTION_FLAG } from '../../model/maintenance.ts';
import { mountedPath } from '../../model/pod-mounts.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import { staticPod } from '../static-pod.ts';
import { administratorClient, etcdClient, readShared, type JoiningNode } from './peer-access.ts';

const check = 'Encryption';
const RELOAD_FLAG = 'encryption-provider-config-automatic-reload';
/** Bootstrap tokens sort early in kube-system, and are new enough to have the key that is in use. */
const SAMPLED_SECRETS = 20;

const COPY_FILE = advice('Copy the file from a control plane.');

function differs(cause: string, ...remedies: Remedy[]): Finding[] {
  return [errorFinding('encryption-differs', cause, { remedies, check })];
}

function flagOf(pod: Pod, name: string): string | undefined {
  const value = podFlag(pod, name);
  return value === 'false' ? undefined : value;
}

function nodesOf(pods: Pod[]): string {
  return pods.map(({ spec }) => spec?.nodeName).join(', ');
}

/** In a new cluster their mirror pods appear after a delay. */
async function peerApiServers(joining: JoiningNode, api: KubeClient): Promise<Pod[]> {
  const { node, timeouts } = joining.settings;
  let peers: Pod[] = [];
  await poll(joining, {
    what: "the mirror pod of another control plane's API server",
    timeoutMs: isIgnored(node, check) ? 0 : milliseconds(timeouts.controlPlaneComponentHealthCheck),
    intervalMs: 250,
    async until() {
      const pods = await apiServerPods(api);
      peers = pods.filter(({ spec }) => spec?.nodeName !== node.name);
      return peers.length > 0;
    },
  });
  return peers;
}

function checkFlags(own: Pod, peers: Pod[]): Finding[] {
  const flag = [ENCRYPTION_FLAG, RELOAD_FLAG].find(
    (name) => !flagOf(own, name) && peers.some((pod) => flagOf(pod, name)),
  );
  if (!flag) return [];
  const having = peers.filter((pod) => flagOf(pod, flag));
  const harm = flag === ENCRYPTION_FLAG ? 'could not read what they have encrypted' : 'would miss their next key';
  const cause = `The API server on ${nodesOf(having)} runs with --${flag}, and this node's would not, so it ${harm}.`;
  return differs(
    cause,
    command('On that control plane, turn its manual edits into configuration:', 'nodeboot', 'config', 'export', 'DIR'),
    command('Store that in the cluster, from there:', 'nodeboot', 'reconfigure', '--config', 'DIR/config.yaml'),
    advice('Copy to this host the files that its flags name, and DIR/patches if there are any, for --patches.'),
  );
}

function checkPeersDecrypt(config: EncryptionConfig, peers: Pod[]): Finding[] {
  const lacking = peers.filter((pod) => !flagOf(pod, ENCRYPTION_FLAG));
  if (!config.encrypts || lacking.length === 0) return [];
  const cause = `This node's API server would encrypt what it stores, and the one on ${nodesOf(lacking)} runs without --${ENCRYPTION_FLAG}, so it could not read that.`;
  return differs(cause, advice('Give every control plane the same file and flag first, with `nodeboot reconfigure`.'));
}

async function checkKeys(
  joining: JoiningNode,
  api: KubeClient,
  own: Pod,
  file: string,
  config: EncryptionConfig,
): Promise<Finding[]> {
  const prefix = posix.join('/', flagOf(own, 'etcd-prefix') ?? 'registry', 'secrets', SYSTEM_NAMESPACE, '/');
  const etcd = await etcdClient(joining, api);
  const stored = await etcd.valuesBelow(prefix, SAMPLED_SECRETS).catch((error: unknown) => {
    throw isEtcdError(error) ? new Failure('failed', [explainEtcdError(error)]) : error;
  });
  const lacking = new Set(stored.flatMap(({ key, value }) => keyLacking(config, key, value) ?? []));
  if (lacking.size === 0) return [];
  const cause = `${file} does not decrypt the cluster's Secrets: its ${[...lacking].join(' and ')} is missing or differs.`;
  return differs(cause, COPY_FILE);
}

/** With `encryptSecrets`, the join fetches the keys itself, once its etcd member keeps a rotation from going on. */
async function checkKeyring(joining: JoiningNode, api: KubeClient): Promise<Finding[]> {
  const keyring = await readKeyring(api);
  if (!keyring) return differs('The cluster has encryptSecrets, but holds no keys for this node.', STORE_KEYS_AGAIN);
  const serviceAccountKey = await readShared(joining, `${joining.settings.cluster.certificatesDir}/sa.key`);
  const opened = await attemptRead(async () => keyFileOf(keyring, sealingKey(serviceAccountKey)));
  return opened.status === 'unreadable' ? opened.failure.findings : [];
}

async function compareWithPeers(joining: JoiningNode): Promise<Finding[]> {
  const [own, api] = await Promise.all([staticPod(joining, 'kube-apiserver'), administratorClient(joining)]);
  const peers = await peerApiServers(joining, api);
  const findings = checkFlags(own, peers);
  if (joining.settings.nodeboot?.encryptSecrets) return [...findings, ...(await checkKeyring(joining, api))];
  const flag = flagOf(own, ENCRYPTION_FLAG);
  const file = flag && mountedPath(own, flag, componentContainer(own))?.hostPath;
  // A missing file is reported by the preflight check of the pod's inputs.
  if (!file || (await joining.host.files.stat(file))?.type !== 'file') return findings;
  const config = parseEncryptionConfig(await joining.host.files.read(file));
  if (!config) return [...findings, ...differs(`${file} is not an EncryptionConfiguration.`, COPY_FILE)];
  return [...findings, ...checkPeersDecrypt(config, peers), ...(await checkKeys(joining, api, own, file, config))];
}

/** Compares a joining control plane's encryption with its peers'. Read-only. Failing to compare is an error. */
export async function checkPeerEncryption(joining: JoiningNode): Promise<Finding[]> {
  const read = await attemptRead(() => compareWithPeers(joining));
  if (read.status !== 'unreadable') return read.value ?? [];
  const cause = `This node's encryption settings cannot be compared with the other control planes'. ${read.failure.message}`;
  const fix = `Try again, or compare their --${ENCRYPTION_FLAG} yourself and add --ignore-preflight-errors=${check}.`;
  const evidence = read.failure.findings.flatMap((finding) => finding.evidence);
  return [errorFinding('encryption-unknown', cause, { evidence, remedies: [advice(fix)], check })];
}
