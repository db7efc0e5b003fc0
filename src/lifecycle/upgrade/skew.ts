// Kubernetes' version skew policy, as kubeadm enforces it.
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import { refused } from '../../model/failure.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { isNewerThanKnown, NEWEST_MINOR, NEWEST_TESTED, releaseOf } from '../../model/releases.ts';
import { advice, command } from '../../model/remedy.ts';
import { minorOf, parseVersion, versionOf } from '../../model/version.ts';

const KUBELET_MINORS_BEHIND = 3;

/** The version of a static pod that has no mirror pod. */
export const UNKNOWN_VERSION = 'unknown';

export interface ClusterVersions {
  /** The versions in the stored configuration and in this node's. */
  configured: string[];
  /** By node name. */
  apiServers: Map<string, string>;
  /** The names of the nodes that run each version. */
  kubelets: Map<string, string[]>;
}

type SkewOverrides = Pick<UpgradeConfiguration, 'allowExperimentalUpgrades' | 'allowRCUpgrades' | 'forceUpgrade'>;

function forceable({ forceUpgrade }: SkewOverrides, cause: string, fix: string): Finding {
  return (forceUpgrade ? warningFinding : errorFinding)('upgrade-skew', cause, {
    remedies: [advice(`${fix} Or add --force.`)],
  });
}

function checkStep(target: string, present: string): Finding[] {
  const step = minorOf(target) - minorOf(present);
  if (Math.abs(step) <= 1) return [];
  const between = `v1.${minorOf(present) + Math.sign(step)}`;
  const next = releaseOf(`${between}.0`).tested;
  const cause = `Cannot go from ${present} to ${target}: a control-plane node can change by only one minor version at a time.`;
  const fix = next ? command('First:', 'nodeboot', 'upgrade', 'apply', next) : advice(`Go to ${between} first.`);
  return [errorFinding('upgrade-skew', cause, { remedies: [fix] })];
}

function checkPrerelease(target: string, overrides: SkewOverrides): Finding[] {
  const prerelease = versionOf(target).prerelease.join('.');
  // A distribution's suffix, such as -eks-1, does not mark a pre-release.
  if (!/^(alpha|beta|rc)\b/.test(prerelease) || overrides.allowExperimentalUpgrades) return [];
  const isCandidate = prerelease.startsWith('rc');
  if (isCandidate && overrides.allowRCUpgrades) return [];
  const flag = isCandidate ? '--allow-release-candidate-upgrades' : '--allow-experimental-upgrades';
  return [forceable(overrides, `${target} is not a stable release.`, `Add ${flag}.`)];
}

function checkKubelets(target: string, version: string, nodes: string[], overrides: SkewOverrides): Finding[] {
  const behind = minorOf(target) - minorOf(version);
  if (behind >= 0 && behind <= KUBELET_MINORS_BEHIND) return [];
  const names = nodes.slice(0, 5).join(', ') + (nodes.length > 5 ? ` and ${nodes.length - 5} more` : '');
  const why = behind < 0 ? 'newer than' : `more than ${KUBELET_MINORS_BEHIND} minor versions behind`;
  const cause = `The kubelet of ${names} is at ${version}, which is ${why} ${target}.`;
  return [forceable(overrides, cause, 'Install a supported kubelet version on those nodes first.')];
}

/** An API server is not older than its node's kubelet, so an unknown version matters only beside an old kubelet. */
function checkUnknown(target: string, { apiServers, kubelets }: ClusterVersions, overrides: SkewOverrides): Finding[] {
  const recent = [...kubelets].flatMap(([version, nodes]) =>
    parseVersion(version) && minorOf(version) >= minorOf(target) - 1 ? nodes : [],
  );
  const names = [...apiServers.keys()].filter(
    (name) => apiServers.get(name) === UNKNOWN_VERSION && !recent.includes(name),
  );
  if (names.length === 0) return [];
  const cause = `The API server of ${names.join(', ')} has no mirror pod, so it may be more than one minor version behind ${target}.`;
  return [forceable(overrides, cause, 'Try again in two minutes, or run `nodeboot doctor` on that node.')];
}

export function checkKnown(target: string): Finding[] {
  if (minorOf(target) <= minorOf(NEWEST_TESTED)) return [];
  const untested = `nodeboot has been tested up to ${NEWEST_TESTED}, but not with ${target}.`;
  const unknown = ` It gets the flags, etcd, CoreDNS and pause image of 1.${NEWEST_MINOR}, the newest that nodeboot knows.`;
  return [warningFinding('kubernetes-newer-than-known', untested + (isNewerThanKnown(target) ? unknown : ''))];
}

export function checkSkew(target: string, versions: ClusterVersions, overrides: SkewOverrides): Finding[] {
  const { configured, apiServers, kubelets } = versions;
  const controlPlanes = new Set([...configured, ...apiServers.values()]);
  return [
    ...[...controlPlanes].filter(parseVersion).flatMap((present) => checkStep(target, present)),
    ...checkUnknown(target, versions, overrides),
    ...checkPrerelease(target, overrides),
    ...[...kubelets].flatMap(([version, nodes]) =>
      parseVersion(version) ? checkKubelets(target, version, nodes, overrides) : [],
    ),
    ...checkKnown(target),
  ];
}

export function refuseNewerKubelet(installed: string | undefined, cluster: string): void {
  if (!installed || minorOf(installed) <= minorOf(cluster)) return;
  throw refused('upgrade-skew', `The installed kubelet, ${installed}, is newer than the cluster's ${cluster}.`, {
    remedies: [advice('Run `nodeboot upgrade apply` on a control-plane node first.')],
  });
}

/** For a run that places or starts the kubelet, and leaves its API server as it is. */
export function refuseKubeletAheadOfApiServer(kubelet: string | undefined, apiServer: string): void {
  if (!kubelet || minorOf(kubelet) <= minorOf(apiServer)) return;
  const cause = `Kubelet ${kubelet} would be newer than its API server, which this run leaves at ${apiServer}.`;
  throw refused('upgrade-skew', cause, {
    remedies: [advice('Upgrade the control plane first, or leave out the install and kubelet-restart phases.')],
  });
}
