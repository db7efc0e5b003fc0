import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Pod } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { isSupported } from '../../config/kubernetes-version.ts';
import type { Host } from '../../host/host.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodesWithoutMirrorPod } from '../../kube/control-planes.ts';
import { imageTagIn } from '../../kube/manifest.ts';
import { SYSTEM_PODS } from '../../kube/resources.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { TESTED_VERSIONS } from '../../model/releases.ts';
import { table } from '../../model/table.ts';
import { compareVersions, minorOf, versionInTag, versionOf } from '../../model/version.ts';
import { isDisabled, type Addon } from '../../node/addons.ts';
import { referenceOf } from '../addons.ts';
import { UNKNOWN_VERSION } from './skew.ts';
import { isAhead, isLower, kubeletVersions } from './versions.ts';

/** With kubeadm's field names. */
export interface ComponentPlan {
  name: string;
  currentVersion: string;
  newVersion: string;
  nodeName?: string;
}

/** The version is absent if none was given and no newer one is known. */
export interface UpgradePlan {
  current: string;
  version?: string;
  components: ComponentPlan[];
  /** The version of an upgrade of this node that has not finished. */
  unfinished?: string;
}

/** Needs no network: the installed kubelet's version if it is one step ahead, or else the next tested version. */
export async function nextVersion(host: Host, present: string): Promise<string | undefined> {
  const installed = await installedKubeletVersion(host);
  return [...(installed && isSupported(installed) ? [installed] : []), ...TESTED_VERSIONS.toReversed()].find(
    (version) =>
      compareVersions(versionOf(version), versionOf(present)) > 0 && minorOf(version) <= minorOf(present) + 1,
  );
}

/** `newTag` is undefined for a component that keeps its image. */
export async function planComponents(
  api: KubeClient,
  cluster: ClusterConfiguration,
  newTag: (name: StaticPodName | Addon, currentTag: string) => string | undefined,
): Promise<ComponentPlan[]> {
  const mirrors = await api.list<Pod>(SYSTEM_PODS, { labelSelector: 'tier=control-plane' });
  const podsOf = (name: StaticPodName): Pod[] =>
    mirrors.filter(({ metadata }) => metadata?.labels?.['component'] === name);
  const apiServers = podsOf('kube-apiserver');
  const controlPlanes = [
    ...apiServers.map(({ spec }) => spec?.nodeName ?? ''),
    ...(await nodesWithoutMirrorPod(api, apiServers)).map(({ metadata }) => metadata?.name ?? ''),
  ];
  const staticPods = STATIC_PODS.flatMap((name) => {
    const expectedOn = name === 'etcd' && !cluster.etcd.local ? [] : controlPlanes;
    const versions = new Map(expectedOn.map((nodeName) => [nodeName, UNKNOWN_VERSION]));
    for (const pod of podsOf(name)) versions.set(pod.spec?.nodeName ?? '', imageTagIn(pod) ?? UNKNOWN_VERSION);
    return [...versions].map(([nodeName, currentVersion]) => ({
      name,
      currentVersion,
      newVersion: newTag(name, currentVersion) ?? currentVersion,
      nodeName,
    }));
  });
  const addon = async (name: string, component: Addon): Promise<ComponentPlan[]> => {
    const currentVersion = imageTagIn((await api.get<DaemonSet>(referenceOf(component)))?.spec?.template);
    if (!currentVersion || isDisabled({ cluster }, component)) return [];
    return [{ name, currentVersion, newVersion: newTag(component, currentVersion) ?? currentVersion }];
  };
  const kubelets = [...(await kubeletVersions(api))].flatMap(([currentVersion, names]) =>
    names.map((nodeName) => ({ name: 'kubelet', currentVersion, newVersion: cluster.kubernetesVersion, nodeName })),
  );
  return [
    ...staticPods,
    ...(await addon('kube-proxy', 'kube-proxy')),
    ...(await addon('CoreDNS', 'coredns')),
    ...kubelets,
  ];
}

function hasUnknown(components: ComponentPlan[]): boolean {
  return components.some(({ currentVersion }) => currentVersion === UNKNOWN_VERSION);
}

/** The newest static pod that an `upgrade apply` took past the stored version, and that this plan would take back. */
function newestAhead(components: ComponentPlan[], stored: string): ComponentPlan | undefined {
  return components
    .filter(({ name, nodeName }) => name.startsWith('kube-') && nodeName !== undefined)
    .filter(({ currentVersion, newVersion }) => isAhead(currentVersion, stored) && isAhead(currentVersion, newVersion))
    .toSorted((one, other) => compareVersions(versionOf(other.currentVersion), versionOf(one.currentVersion)))[0];
}

/** A suffix comes from a custom image, unless it marks a pre-release or a build, or the node's other pods share it. */
function appliedVersion(
  { currentVersion: tag, nodeName }: ComponentPlan,
  all: ComponentPlan[],
  stored: string,
): string {
  const sharing = all.filter(
    (one) => one.name.startsWith('kube-') && one.nodeName === nodeName && one.currentVersion === tag,
  );
  return sharing.length > 1 || /_|-(alpha|beta|rc)\b/.test(tag) ? tag.replace('_', '+') : versionInTag(tag, stored);
}

/** What remains once `upgrade apply` has stored the version. */
function stepsLeft(components: ComponentPlan[], version: string, program: string): string[] {
  const differing = components.filter(({ currentVersion, newVersion }) => currentVersion !== newVersion);
  const behind = differing.filter(({ currentVersion, newVersion }) => !isAhead(currentVersion, newVersion));
  const controlPlanes = new Set(behind.flatMap(({ name, nodeName }) => (name !== 'kubelet' && nodeName) || []));
  const kubelets = behind.some(({ name }) => name === 'kubelet')
    ? [
        `Install kubelet ${version} on each node that has an older one, in turn, and run \`${program} upgrade node\` there.`,
      ]
    : [];
  if (controlPlanes.size > 0)
    return [`On ${[...controlPlanes].join(', ')}, one at a time:\n\n  ${program} upgrade node`, ...kubelets];
  if (behind.some(({ nodeName }) => nodeName === undefined))
    return [`To upgrade the addons:\n\n  ${program} upgrade node phase addon all`, ...kubelets];
  if (kubelets.length > 0 || hasUnknown(components)) return kubelets;
  return [`Every component is at its target version${differing.length > 0 ? ' or a newer one' : ''}.`];
}

function nextSteps({ current, version, components, unfinished }: UpgradePlan, program: string): string[] {
  if (unfinished) {
    // `upgrade node` goes to the stored version and `upgrade apply` stores its own, so either could go backwards.
    const commands = [
      ...(isLower(unfinished, current) ? [] : [`upgrade apply ${unfinished}`]),
      ...(isLower(current, unfinished) ? [] : ['upgrade node']),
    ];
    const choice = commands.map((words) => `\`${program} ${words}\``).join(' or ');
    return [`The upgrade of this node to ${unfinished} has not finished. First run ${choice}.`];
  }
  if (!version) {
    return [
      `The cluster's configuration is at ${current}, and nodeboot knows no newer version. To plan for one, pass it as an argument.\nTo see whether each node and addon has reached ${current}: ${program} upgrade plan ${current}`,
    ];
  }
  const ahead = newestAhead(components, current);
  if (ahead) {
    const apply = `${program} upgrade apply ${appliedVersion(ahead, components, current)}`;
    return [
      `The ${ahead.name} of ${ahead.nodeName} is newer than the stored version. To finish its upgrade, run there:\n\n  ${apply}`,
    ];
  }
  if (version === current) return stepsLeft(components, version, program);
  return [
    `To upgrade the control plane:\n\n  ${program} upgrade apply ${version}`,
    `Afterwards, install the new kubelet on each node in turn, and run \`${program} upgrade node\` there.`,
  ];
}

export function planText(plan: UpgradePlan, program: string): string {
  const rows = plan.components.map((one) => [one.name, one.nodeName ?? '', one.currentVersion, one.newVersion]);
  return [
    ...(plan.version ? [table([['COMPONENT', 'NODE', 'CURRENT', 'TARGET'], ...rows])] : []),
    ...(hasUnknown(plan.components)
      ? ['A version is unknown while the pod is not listed in the API. After a start, that can take a minute or two.']
      : []),
    ...nextSteps(plan, program),
  ].join('\n\n');
}
