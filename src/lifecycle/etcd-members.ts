import { etcdOfThisNode, reachEtcd } from '../etcd/access.ts';
import { LIST_MEMBERS, rethrowExplained } from '../etcd/errors.ts';
import { memberHealth } from '../etcd/health.ts';
import { labelOf } from '../etcd/member.ts';
import type { Context } from '../host/context.ts';
import { imageTagIn } from '../kube/manifest.ts';
import { errorFinding, warningFinding, type Finding } from '../model/finding.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { parseVersion, type Version } from '../model/version.ts';
import { RETRY_MS } from '../state/current-settings.ts';
import type { Plan } from './plan/plan.ts';

const check = 'EtcdVersion';
/** By minor of etcd 3, the patch that its upgrade guides ask every member to have before the next minor. */
const PATCH_BEFORE_UPGRADE: Record<number, number | undefined> = { 5: 32, 6: 11 };

/** Each member's name, and the version that it reports, if it responds. */
export function checkEtcdStep(members: [name: string, version?: string][], target: Version): Finding[] {
  const evidence = [
    { source: 'etcd', lines: members.map(([name, version]) => `${name}: ${version || 'no response'}`) },
  ];
  const versions = members.map(([, version]) => parseVersion(version ?? ''));
  const lowest = Math.min(...versions.map((version) => version?.minor ?? Infinity));
  const to = `${target.major}.${target.minor}`;
  const stepTo = (minor: number): Finding['remedies'] => [
    advice(
      `First set etcd.local.imageTag to 3.${minor}.${PATCH_BEFORE_UPGRADE[minor] ?? 0} or a later patch, and run nodeboot reconfigure on each control-plane node. Then set it to the version that you want.`,
    ),
  ];
  if (lowest < target.minor - 1) {
    const cause = `etcd moves one minor version at a time, so it cannot go from 3.${lowest} to ${to}.`;
    return [errorFinding('etcd-version-step', cause, { evidence, remedies: stepTo(lowest + 1), check })];
  }
  if (versions.length === 0 || versions.includes(undefined)) {
    const cause = `Not every etcd member reports its version, so it is not known whether etcd can move to ${to}.`;
    const remedies = [advice('Repair or remove the member that does not respond.'), LIST_MEMBERS];
    return [errorFinding('etcd-version-step', cause, { evidence, remedies, check })];
  }
  const floor = PATCH_BEFORE_UPGRADE[target.minor - 1] ?? 0;
  if (!versions.some((version) => version?.minor === target.minor - 1 && version.patch < floor)) return [];
  // Not an error, since kubeadm's own default versions are below these patches.
  const cause = `etcd advises that every member run 3.${lowest}.${floor} or later before the upgrade to ${to}.`;
  return [warningFinding('etcd-version-step', cause, { evidence, remedies: stepTo(lowest), check })];
}

/** Asks the members if the plan moves this node's etcd to another minor version, since a tag may say anything. */
export async function checkEtcdVersions(context: Context, { manifests }: Plan): Promise<Finding[]> {
  const [from, to] = [manifests.etcd?.current, manifests.etcd?.result].map((pod) =>
    parseVersion(imageTagIn(pod) ?? ''),
  );
  if (!to || from?.minor === to.minor) return [];
  const { value: members = [] } = await attemptRead(async () => {
    const etcd = await reachEtcd(context, await etcdOfThisNode(context.host.files), { timeoutMs: RETRY_MS });
    return memberHealth(etcd).catch(rethrowExplained);
  });
  return checkEtcdStep(
    members.map((member) => [labelOf(member), member.status?.version]),
    to,
  );
}
