import type { Node, Pod } from 'kubernetes-types/core/v1';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import { pollAtMost } from '../../host/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodesWithoutMirrorPod, type ReadingApi } from '../../kube/control-planes.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { NODES, SYSTEM_PODS } from '../../kube/resources.ts';
import { isControlPlane } from '../../model/config.ts';
import { caught, Failure, refused } from '../../model/failure.ts';
import { isError } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { command } from '../../model/remedy.ts';
import { compareVersions, parseVersion, versionOf } from '../../model/version.ts';
import type { NodeContext } from '../../node/context.ts';
import type { Session } from '../../state/session.ts';
import { liveClient, MISSING_CONFIG, type OpenNode } from '../open-node.ts';
import { checkKnown, checkSkew, UNKNOWN_VERSION, type ClusterVersions } from './skew.ts';

/** A kubelet that fails to create or replace a mirror pod retries in its next sync, which is at most 90 s later. */
export const MIRROR_POD_TIMEOUT_MS = 100_000;

/** The version of each API server, by node name. */
export async function apiServerVersions(api: ReadingApi): Promise<Map<string, string>> {
  const pods = await api.list<Pod>(SYSTEM_PODS, { labelSelector: 'component=kube-apiserver,tier=control-plane' });
  const versions = new Map(
    pods.map((pod) => [pod.spec?.nodeName ?? '', imageTagIn(pod)?.replace('_', '+') ?? UNKNOWN_VERSION]),
  );
  for (const { metadata } of await nodesWithoutMirrorPod(api, pods))
    versions.set(metadata?.name ?? '', UNKNOWN_VERSION);
  return versions;
}

export async function kubeletVersions(api: KubeClient): Promise<ClusterVersions['kubelets']> {
  const versions = new Map<string, string[]>();
  for await (const { metadata, status } of api.each<Node>(NODES)) {
    const version = status?.nodeInfo?.kubeletVersion;
    if (version) versions.set(version, [...(versions.get(version) ?? []), metadata?.name ?? '']);
  }
  return versions;
}

/** The version stored in the cluster. Only a resumed upgrade can continue without the API server. */
export function storedVersion({ journal, storedVersion: stored, unreadable }: OpenNode): string {
  const version = stored ?? journal.data.change?.to.cluster.kubernetesVersion;
  if (version) return version;
  if (unreadable) throw new Failure('refused', unreadable.findings);
  throw refused('cluster-config-missing', MISSING_CONFIG);
}

export function isLower(version: string, than: string): boolean {
  return compareVersions(versionOf(version), versionOf(than)) < 0;
}

/** This and `isAhead` are false for what is no version, such as a custom image's tag. */
export function isBehind(tag: string | undefined, version: string): boolean {
  return tag !== undefined && parseVersion(tag) !== undefined && isLower(tag, version);
}

export function isAhead(tag: string, version: string): boolean {
  return parseVersion(tag) !== undefined && isBehind(version, tag);
}

/** `upgrade node` uses the stored version, which an unfinished `upgrade apply` has not updated yet. */
export function refuseUnfinishedApply({ journal }: OpenNode, stored: string): void {
  const version = journal.data.change?.to.cluster.kubernetesVersion;
  if (!version || !isLower(stored, version)) return;
  const cause = `The upgrade to ${version} has not finished, and the cluster's stored version is still ${stored}.`;
  const remedies = [command('Finish it first:', 'nodeboot', 'upgrade', 'apply', version)];
  throw refused('change-unfinished', cause, { remedies });
}

/**
 * The stored version can be ahead of it, if phases were skipped or other control planes still wait. The server is asked
 * where no manifest tells: on a worker, and for a custom tag or a digest.
 */
export async function ownApiServerVersion(session: Session, node: OpenNode): Promise<string> {
  const tag = imageTagIn(node.installed.manifests['kube-apiserver']);
  if (tag && parseVersion(tag)) return tag;
  const answer = await liveClient(session, node)
    .then((api) => api.version())
    .catch(caught(Failure));
  if (answer instanceof Failure) throw new Failure('refused', answer.findings);
  return answer;
}

/** A resumed upgrade has already passed this check, so it may continue when the other nodes cannot be listed. */
export async function refuseSkew(
  session: Session,
  node: OpenNode,
  upgrade: UpgradeConfiguration,
  { version, stored }: { version: string; stored: string },
): Promise<void> {
  if (!isControlPlane(node.settings)) return checkKnown(version).forEach(session.report);
  const { change } = node.journal.data;
  const read = await attemptRead(async () => {
    const api = await liveClient(session, node);
    return Promise.all([apiServerVersions(api), kubeletVersions(api)]);
  });
  const hasPassed = [change?.to, change?.from].some((one) => one?.cluster.kubernetesVersion === version);
  if (read.status === 'unreadable' && !hasPassed) throw new Failure('refused', read.failure.findings);
  const [apiServers = new Map<string, string>(), kubelets = new Map<string, string[]>()] = read.value ?? [];
  const own = (change?.from ?? node.settings).cluster.kubernetesVersion;
  const { name } = node.settings.node;
  if (apiServers.get(name) === UNKNOWN_VERSION) apiServers.delete(name);
  // The stored version has already passed these checks, or was forced.
  const overrides = { ...upgrade, forceUpgrade: upgrade.forceUpgrade || version === stored };
  const findings = checkSkew(version, { configured: [stored, own], apiServers, kubelets }, overrides);
  if (findings.some(isError)) throw new Failure('refused', findings);
  findings.forEach(session.report);
}

/** The other API servers that are not known to be at this version. This node is excluded: its mirror pod lags. */
export async function apiServersBehind(
  api: ReadingApi,
  ownName: string,
  version: string,
): Promise<Map<string, string>> {
  // A custom image's tag may have a suffix.
  const release = (tag: string): string => tag.replace(/[-+].*/, '');
  const versions = [...(await apiServerVersions(api))];
  return new Map(versions.filter(([name, tag]) => name !== ownName && release(tag) !== release(version)));
}

/** The nodes of `apiServersBehind`, without those that an upgrade to this version would take back. */
export async function apiServersToUpgrade(api: ReadingApi, ownName: string, version: string): Promise<string[]> {
  const behind = [...(await apiServersBehind(api, ownName, version))];
  return behind.filter(([, tag]) => !isAhead(tag, version)).map(([name]) => name);
}

export function areAllUnknown(versions: Map<string, string>): boolean {
  return versions.size > 0 && [...versions.values()].every((version) => version === UNKNOWN_VERSION);
}

/** `apiServersBehind`, after waiting for the mirror pods if nothing else is missing. */
export async function awaitApiServersBehind(context: NodeContext): Promise<Map<string, string>> {
  const { node, cluster } = context.settings;
  const read = async (): Promise<Map<string, string>> =>
    apiServersBehind(await context.api(), node.name, cluster.kubernetesVersion);
  let behind = await read();
  if (!areAllUnknown(behind)) return behind;
  await pollAtMost(context, {
    what: `the API server's mirror pod of ${[...behind.keys()].join(', ')}`,
    timeoutMs: MIRROR_POD_TIMEOUT_MS,
    intervalMs: 1000,
    async until() {
      behind = await read();
      return !areAllUnknown(behind);
    },
  });
  return behind;
}
