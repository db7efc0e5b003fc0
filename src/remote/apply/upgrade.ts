// Nodes that are behind the file's version.
import type { Node } from 'kubernetes-types/core/v1';
import { readyCondition } from '../../diagnosis/cluster/nodes.ts';
import { poll, pollAtMost } from '../../host/wait.ts';
import { nodeRef } from '../../kube/resources.ts';
import { addonWarning } from '../../lifecycle/upgrade/addons.ts';
import {
  apiServersBehind,
  apiServersToUpgrade,
  isBehind,
  MIRROR_POD_TIMEOUT_MS,
} from '../../lifecycle/upgrade/versions.ts';
import { failed } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { compareVersions, versionOf } from '../../model/version.ts';
import { checkDrain, drain } from '../drain.ts';
import { stopAt, tryEach } from '../findings.ts';
import { namesOf } from '../guards.ts';
import { editNode, isOurCordon, uncordoned } from '../node-edits.ts';
import { script, type RemoteHost } from '../remote-host.ts';
import type { Action, KubeletSource } from './action.ts';
import { clusterOf, runOn, type ApplyContext } from './context.ts';

/** A client's idle connection to the address's last holder lasts until its next ping. kube-proxy's watches are such. */
const RECONNECT_MS = 32_000;
const READY_TIMEOUT_MS = 4 * 60_000;
const KUBELET_LOCK_FILE = '/run/nodeboot-upgrade-kubelet.lock';
const KUBELET_LOG = '/var/log/nodeboot-upgrade-kubelet.log';

const SUMMARIES: Record<KubeletSource, string> = {
  nodeboot: 'drain, upgrade to VERSION with its kubelet, and uncordon',
  command: 'drain, upgrade to VERSION, run upgradeKubelet, and uncordon',
  installed: 'drain, upgrade to VERSION with the kubelet that is installed, and uncordon',
  none: 'upgrade to VERSION, except its kubelet',
};

/** Waits for the `upgradeKubelet` of a run that was killed. */
export async function installedKubelet(host: RemoteHost): Promise<string | undefined> {
  return /^Kubernetes (v\S+)/m.exec((await host.run(['flock', KUBELET_LOCK_FILE, 'kubelet', '--version'])).stdout)?.[1];
}

function upgradeCommand({ file }: ApplyContext, { entry }: RemoteHost): string | undefined {
  return entry.upgradeKubelet ?? file.upgradeKubelet;
}

async function kubeletSource(context: ApplyContext, host: RemoteHost): Promise<KubeletSource> {
  const installed = await installedKubelet(host);
  if (!installed) throw failed('kubelet-broken', "`kubelet --version` prints no version, or is not on root's PATH.");
  // One that differs from the record has been replaced by its operator.
  if (installed === host.status?.programs['kubelet']) return 'nodeboot';
  if (!isBehind(installed, context.version)) return 'installed';
  return upgradeCommand(context, host) ? 'command' : 'none';
}

export function wasBegun(context: ApplyContext, host: RemoteHost): boolean {
  return host.status?.unfinishedChange?.command === 'upgrade' || isOurCordon(clusterOf(context).nodes.get(host.name));
}

export async function planUpgrade(context: ApplyContext): Promise<Action[]> {
  const { version } = context;
  const { kubectl, nodes, stored } = clusterOf(context);
  const hosts = context.hosts.filter((host) => host.isNode);
  const hasOldKubelet = (host: RemoteHost): boolean =>
    isBehind(nodes.get(host.name)?.status?.nodeInfo?.kubeletVersion, version);
  const sources = new Map<RemoteHost, KubeletSource>();
  const due = hosts.filter((host) => hasOldKubelet(host) || isOurCordon(nodes.get(host.name)));
  stopAt(await tryEach(due, async (host) => sources.set(host, await kubeletSource(context, host))));

  const left = hosts.filter((host) => sources.get(host) === 'none');
  if (left.length > 0) {
    const cause = `The kubelet of ${namesOf(left)} will stay behind ${version}: nodeboot did not install it, and the file has no command that upgrades it.`;
    const fix =
      'Add one to Hosts, such as upgradeKubelet: apt-get install -y --allow-change-held-packages "kubelet=$KUBERNETES_VERSION-*"';
    context.report(warningFinding('kubelet-not-upgraded', cause, { remedies: [advice(fix)] }));
  }
  const isNew = isBehind(stored.kubernetesVersion, version);
  const kubeletOf = (host: RemoteHost): KubeletSource => sources.get(host) ?? 'none';
  const isDue = (host: RemoteHost): boolean =>
    isNew || kubeletOf(host) !== 'none' || wasBegun(context, host) || isBehind(host.status?.kubernetesVersion, version);
  // An earlier run may have stopped before a mirror pod was new, which would keep the last control plane from the addons.
  const isControlPlaneDue = hosts.some((host) => host.isControlPlane && isDue(host));
  const behind = isControlPlaneDue && !isNew ? await apiServersToUpgrade(kubectl, '', version) : [];
  return hosts
    .filter((host) => isDue(host) || behind.includes(host.name))
    .map((host): Action => {
      const kubelet = kubeletOf(host);
      const summary = isDue(host)
        ? SUMMARIES[kubelet]
        : "upgrade again, since its API server's mirror pod does not show VERSION";
      return { host, change: 'upgrade', kubelet, summary: summary.replace('VERSION', version) };
    });
}

async function runUpgrade(context: ApplyContext, host: RemoteHost, args: string[], ignores?: string[]): Promise<void> {
  const configuration = { UpgradeConfiguration: context.file.documents.UpgradeConfiguration };
  await runOn(context, host, ['upgrade', ...args, ...(await context.source.flagsOn(host))], { configuration, ignores });
}

/** A worker can plan its upgrade only once the cluster has the new version. */
export async function checkUpgrade(context: ApplyContext, { host, kubelet }: Action): Promise<void> {
  if (kubelet !== 'none') await checkDrain(context, clusterOf(context).kubectl, host.name);
  if (host.isControlPlane && !host.status?.unfinishedChange)
    await runUpgrade(context, host, ['apply', context.version, '--dry-run'], ['NodeDrained']);
}

/** The first control plane's upgrade may already roll out kube-proxy on every node. */
export async function importImages({ source, ...observer }: ApplyContext, host: RemoteHost): Promise<boolean> {
  const args = ['install', ...(await source.flagsOn(host)), ...host.initSystemFlag];
  return (await host.nodeboot(args, { observer })).changed;
}

async function runUpgradeCommand(context: ApplyContext, host: RemoteHost): Promise<void> {
  const { version } = context;
  context.progress('running upgradeKubelet');
  const args = [KUBELET_LOCK_FILE, KUBELET_LOG, version.replace(/^v/, ''), upgradeCommand(context, host) ?? ''];
  await host.must('upgradeKubelet', script('remote-upgrade-kubelet.sh', ...args));
  const installed = await installedKubelet(host);
  if (installed && compareVersions(versionOf(installed), versionOf(version)) === 0) return;
  throw failed(
    'kubelet-not-upgraded',
    `After upgradeKubelet, the installed kubelet is ${installed}, and not ${version}.`,
    {
      remedies: [advice('Have the command install the version in $KUBERNETES_VERSION.')],
    },
  );
}

/** A cluster without a pod network has no Ready node, before or after. */
async function waitForKubelet(context: ApplyContext, { name }: RemoteHost): Promise<void> {
  const { version } = context;
  const { kubectl, nodes } = clusterOf(context);
  const wasReady = readyCondition(nodes.get(name)).status === 'True';
  await poll(context, {
    what: `the Node to be Ready at ${version}`,
    timeoutMs: READY_TIMEOUT_MS,
    intervalMs: 1000,
    async until() {
      const node = await kubectl.get<Node>(nodeRef(name));
      const reported = node?.status?.nodeInfo?.kubeletVersion;
      if (isBehind(reported, version)) return { progress: `it reports ${reported}` };
      const { status, message } = readyCondition(node);
      return !wasReady || status === 'True' || { progress: message };
    },
  });
}

/** The last control plane upgrades the addons only if every other one's mirror pod shows the new version. */
async function waitForMirrorPod(context: ApplyContext, { name }: RemoteHost): Promise<void> {
  const isCurrent = await pollAtMost(context, {
    what: `the API server's mirror pod to show ${context.version}`,
    timeoutMs: MIRROR_POD_TIMEOUT_MS,
    intervalMs: 1000,
    async until() {
      const behind = await apiServersBehind(clusterOf(context).kubectl, '', context.version);
      const isLast = behind.size === 1;
      return isLast || !behind.has(name);
    },
  });
  if (isCurrent) return;
  const cause = `The mirror pod of the API server of ${name} does not show ${context.version}. Until it does, CoreDNS and kube-proxy are not upgraded.`;
  context.report(addonWarning(cause, name, context.version));
}

/** `verify` runs before the node takes pods again. After a failure it stays cordoned, for the next run to finish. */
export async function upgrade(context: ApplyContext, action: Action, verify: () => Promise<void>): Promise<void> {
  const { host, kubelet, leads } = action;
  const { kubectl } = clusterOf(context);
  const { clock } = context.host;
  if (kubelet !== 'none') {
    const reconnectedAt = (context.shared.addressMovedAt ?? -Infinity) + RECONNECT_MS;
    await poll(context, {
      what: 'all clients to have followed the virtual address',
      timeoutMs: Infinity,
      intervalMs: 500,
      until: async () => clock.elapsed() >= reconnectedAt,
    });
    await drain(context, kubectl, host.name);
  }
  if (host.isControlPlane)
    await runUpgrade(context, host, [...(leads ? ['apply', context.version] : ['node']), '--yes']);
  if (kubelet === 'command') await runUpgradeCommand(context, host);
  if (!host.isControlPlane || kubelet === 'command' || (leads && kubelet === 'installed'))
    await runUpgrade(context, host, ['node', '--yes']);
  if (kubelet !== 'none') await waitForKubelet(context, host);
  await verify();
  if (host.isControlPlane) await waitForMirrorPod(context, host);
  await editNode(kubectl, host.name, uncordoned);
}
