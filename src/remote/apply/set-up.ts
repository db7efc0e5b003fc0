// Hosts that are to become nodes.
import type { JoinFields } from '../../kube/join-command.ts';
import { readStored } from '../cluster.ts';
import { atVersion, initDocument, joinDocument, type Configuration } from '../documents.ts';
import { newSecrets, storeSecrets, TOKEN_FIELDS } from '../join-secrets.ts';
import { Kubectl } from '../kubectl.ts';
import type { RemoteHost } from '../remote-host.ts';
import { uploadManifests } from '../uploads.ts';
import type { Action, Stage } from './action.ts';
import { clusterOf, runOn, type ApplyContext } from './context.ts';

function beganInit({ status }: RemoteHost): boolean {
  return status?.state === 'unfinished' && status.command === 'init';
}

/** The first stage creates the cluster, if there is none, and the second has all other hosts join it at once. */
export function planSetUp({ hosts, shared, version }: ApplyContext): [init: Stage, joins: Stage] {
  const controlPlanes = hosts.filter((host) => host.isControlPlane);
  // One that has a CA has the cluster's, or it would have been refused.
  const begun = controlPlanes.find((host) => beganInit(host) && !(shared.cluster && host.isBlank));
  const first = begun ?? (shared.cluster ? undefined : controlPlanes[0]);
  const finishing = (host: RemoteHost, fresh: string, resumed: string): string => (host.isBlank ? fresh : resumed);
  const init = (host: RemoteHost): Action => ({
    host,
    change: 'init',
    summary: `${finishing(host, 'create', 'finish creating')} the cluster, at ${version}`,
  });
  const join = (host: RemoteHost): Action => ({
    host,
    change: 'join',
    summary: `${finishing(host, 'join', 'finish joining')} as a ${host.isControlPlane ? 'control plane' : 'worker'}`,
  });
  return [first ? [init(first)] : [], hosts.filter((host) => !host.isNode && host !== first).map(join)];
}

async function setUpFlags({ file, fix, source }: ApplyContext, host: RemoteHost): Promise<string[]> {
  return [
    ...(file.install ? ['--install', ...(await source.flagsOn(host))] : []),
    ...(fix ? ['--fix'] : []),
    ...(host.entry.address ? [`--node-ip=${host.entry.address}`] : []),
  ];
}

/** The settings that a joining host will find in the cluster: the file's, and otherwise those stored there. */
export async function settingsToJoin({
  shared: { cluster },
  clusterWide,
  version,
}: ApplyContext): Promise<Configuration> {
  if (!cluster) return atVersion(clusterWide, version);
  const [kubelet, NodebootConfiguration] = await Promise.all([
    readStored(cluster.kubectl, 'KubeletConfiguration'),
    readStored(cluster.kubectl, 'NodebootConfiguration'),
  ]);
  // Each node picks its own.
  const KubeletConfiguration = kubelet && { ...kubelet, cgroupDriver: undefined };
  const stored = { ClusterConfiguration: cluster.stored, KubeletConfiguration, NodebootConfiguration };
  return atVersion({ ...stored, ...clusterWide }, version);
}

/** A run that has begun has passed preflight, and runs it again as it resumes. */
export async function checkSetUp(
  context: ApplyContext,
  { host, change }: Action,
  settings: Configuration,
): Promise<void> {
  if (change === 'init') await uploadManifests(context, host, context.source);
  if (host.status?.state === 'unfinished' && host.status.command === change) return;
  const role = change === 'init' ? 'first-control-plane' : host.entry.role;
  const configuration = { ...settings, InitConfiguration: initDocument(context.file, host) };
  await runOn(context, host, ['preflight', `--role=${role}`, ...(await setUpFlags(context, host))], { configuration });
}

function joinsControlPlanes({ hosts }: ApplyContext, first?: RemoteHost): boolean {
  return hosts.some((host) => host.isControlPlane && !host.isNode && host !== first);
}

export async function init(context: ApplyContext, host: RemoteHost): Promise<void> {
  const { file, clusterWide, version, shared } = context;
  const { token, certificateKey } = await newSecrets(context, host, joinsControlPlanes(context, host));
  const InitConfiguration = {
    ...initDocument(file, host),
    bootstrapTokens: [{ token, ...TOKEN_FIELDS }],
    certificateKey,
  };
  const args = ['init', ...(certificateKey ? ['--upload-certs'] : []), ...(await setUpFlags(context, host))];
  const configuration = { ...atVersion(clusterWide, version), InitConfiguration };
  const { endpoint, caCertHashes } = await runOn<JoinFields>(context, host, args, { configuration });
  shared.joinFields = Promise.resolve({ endpoint, caCertHashes, token, certificateKey });
  shared.cluster ??= { kubectl: new Kubectl(context, host), nodes: new Map(), stored: {} };
}

async function createJoinFields(context: ApplyContext): Promise<JoinFields> {
  const { host } = clusterOf(context).kubectl;
  return storeSecrets(host, await newSecrets(context, host, joinsControlPlanes(context)));
}

export async function join(context: ApplyContext, host: RemoteHost): Promise<void> {
  const fields = await (context.shared.joinFields ??= createJoinFields(context));
  const configuration = { JoinConfiguration: joinDocument(context.file, host, fields) };
  await runOn(context, host, ['join', ...(await setUpFlags(context, host))], { configuration });
}
