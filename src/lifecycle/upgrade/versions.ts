import type { Node, Pod } from 'kubernetes-types/core/v1';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import type { KubeClient } from '../../kube/client.ts';
import { addressesOfNode, apiServerAddresses, controlPlaneNodes, type ReadingApi } from '../../kube/control-planes.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { NODES, SYSTEM_PODS } from '../../kube/resources.ts';
import { isControlPlane } from '../../model/config.ts';
import { Failure, refused } from '../../model/failure.ts';
import { isError } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { command } from '../../model/remedy.ts';
import { compareVersions, versionOf } from '../../model/version.ts';
import type { Session } from '../../state/session.ts';
import { liveClient, MISSING_CONFIG, type OpenNode } from '../open-node.ts';
import { checkKnown, checkSkew, type ClusterVersions } from './skew.ts';

/** The version of a static pod that has no mirror pod. A kubelet that fails to create one retries a minute later. */
export const UNKNOWN_VERSION = 'unknown';

/** The version of each API server, by node name. */
export async function apiServerVersions(api: ReadingApi): Promise<Map<string, string>> {
  const [pods, nodes, addresses] = await Promise.all([
    api.list<Pod>(SYSTEM_PODS, { labelSelector: 'component=kube-apiserver,tier=control-plane' }),
    controlPlaneNodes(api),
    apiServerAddresses(api),
  ]);
  const serving = nodes.filter((node) => addressesOfNode(node).some((address) => addresses.includes(address)));
  const versions = new Map(serving.map(({ metadata }) => [metadata?.name ?? '', UNKNOWN_VERSION]));
  for (const pod of pods) versions.set(pod.spec?.nodeName ?? '', imageTagIn(pod)?.replace('_', '+') ?? UNKNOWN_VERSION);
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

/** `upgrade node` uses the stored version, which an unfinished `upgrade apply` has not updated yet. */
export function refuseUnfinishedApply({ journal }: OpenNode, stored: string): void {
  const version = journal.data.change?.to.cluster.kubernetesVersion;
  if (!version || !isLower(stored, version)) return;
  const cause = `The upgrade to ${version} has not finished, and the cluster's stored version is still ${stored}.`;
  const remedies = [command('Finish it first:', 'nodeboot', 'upgrade', 'apply', version)];
  throw refused('change-unfinished', cause, { remedies });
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
  const controlPlanes = [stored, (change?.from ?? node.settings).cluster.kubernetesVersion, ...apiServers.values()];
  // The stored version has already passed these checks, or was forced.
  const overrides = { ...upgrade, forceUpgrade: upgrade.forceUpgrade || version === stored };
  const findings = checkSkew(version, { controlPlanes, kubelets }, overrides);
  if (findings.some(isError)) throw new Failure('refused', findings);
  findings.forEach(session.report);
}

/** The other control-plane nodes not known to be at this version. This node is excluded: its mirror pod lags. */
export async function controlPlanesBehind(api: KubeClient, ownName: string, version: string): Promise<string[]> {
  // A custom image's tag may have a suffix.
  const release = (tag: string): string => tag.replace(/[-+].*/, '');
  return [...(await apiServerVersions(api))].flatMap(([name, tag]) =>
    name === ownName || release(tag) === release(version) ? [] : name,
  );
}
