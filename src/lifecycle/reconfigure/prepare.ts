import { imageTagOf } from '../../../templates/images.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import { isControlPlane } from '../../model/config.ts';
import { differences, type Difference } from '../../model/json.ts';
import { maintenanceOf } from '../../model/maintenance.ts';
import { checkPatches } from '../../node/check-patches.ts';
import type { NodeContext } from '../../node/context.ts';
import { differenceEvidence } from '../../node/set-up/compare.ts';
import { withCompleteNoProxy } from '../../node/set-up/host-defaults.ts';
import type { Session } from '../../state/session.ts';
import { planAddons } from '../addons.ts';
import { refuseBadPlan } from '../checks.ts';
import { planProxyConfig, PROXY_CONFIG } from '../cluster-address.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../etcd-version.ts';
import { changeContext, type PlanInput } from '../input.ts';
import { liveClient, openNode, type OpenNode } from '../open-node.ts';
import { planContext, targetFor } from '../plan/earlier-settings.ts';
import { effectiveSettings, filesOf, makePlan, type Plan } from '../plan/plan.ts';
import { reportDiscarded, showPlan, type Merged } from '../plan/report.ts';
import type { Target } from '../plan/target.ts';
import { describePlan } from '../transaction.ts';
import { componentsWithNewKubeconfig, renewalsForNewNames } from './certificates.ts';
import { meaningfulDifferences } from './desired.ts';
import type { LoadedReconfigure } from './input.ts';
import { hasNewProxy } from './kubelet-proxy.ts';
import { findOverridden } from './overridden.ts';
import { planPodNetwork, type PodNetworkChange } from './pod-network.ts';
import { planTransition, type Transition, type WorkerOptions } from './transition.ts';

export interface ReconfigureOptions extends WorkerOptions {
  discardEdits?: boolean;
  /** Use the proxy variables of the calling shell. */
  updateProxy?: boolean;
}

export interface ReconfigureInput extends PlanInput, PodNetworkChange {
  discardEdits: boolean;
  differences: Difference[];
  /** The API server's new URL, for a worker's kubelet. */
  server?: string;
  /** A worker's new address, which its Node has to report. */
  address?: string;
}

function reconfigureTarget(
  node: OpenNode,
  { from, to, earlier, safeBase, move: ofWorker }: Transition,
  options: ReconfigureOptions,
): Target {
  const { discardEdits = false, updateProxy: replacesProxy } = options;
  const [old, next] = [from, to].map((settings) => settings.localAPIEndpoint?.advertiseAddress);
  const move: Target['move'] = old && next && old !== next ? [old, next] : ofWorker;
  return targetFor(node, earlier, { to, safeBase, move, discardEdits, replacesProxy, isUpgrade: false });
}

/** The cluster objects cannot be planned while the API server is down. Their phases merge them later. */
async function planObjects(
  session: Session,
  node: OpenNode,
  transition: Transition,
  target: Target,
): Promise<Merged[]> {
  if (node.source !== 'cluster' || !isControlPlane(target.to)) return [];
  const api = await liveClient(session, node);
  const proxyConfig = transition.given.proxy ? await planProxyConfig(api, transition.from, target) : undefined;
  return [...(proxyConfig ? [proxyConfig] : []), ...(await planAddons(session.host, api, target))];
}

/** Omits settings that the node already has, through a manual edit or in a document with no known earlier version. */
function newSettings(node: OpenNode, { from, to, server }: Transition, plan: Plan, objects: Merged[]): Difference[] {
  const proxyConfig = objects.find(({ name }) => name === PROXY_CONFIG)?.changes ?? [];
  const hasNewFlags = plan.kubelet?.flags.content !== undefined;
  // Another control plane may have stored new duties, such as a command that this node would then run.
  const applied = isControlPlane(to) && maintenanceOf(node.journal.data.settings ?? {});
  const nodeboot = applied ? { ...from.nodeboot, ...applied } : from.nodeboot;
  return [
    ...meaningfulDifferences({ ...from, proxy: to.proxy, nodeboot }, to).filter(
      ({ field }) => field !== 'nodeRegistration.kubeletExtraArgs' || hasNewFlags,
    ),
    ...proxyConfig.map((one) => ({ ...one, field: `KubeProxyConfiguration.${one.field}` })),
    ...(hasNewProxy({ from, to }) ? differences(from.proxyEnvironment, to.proxyEnvironment, 'environment') : []),
    ...differences(node.installed.server, server ?? node.installed.server, 'server'),
  ];
}

async function otherRestarts({ host }: Session, node: OpenNode, { from, to, server }: Transition): Promise<string[]> {
  const hasNewServer = server !== undefined && server !== node.installed.server;
  const kubelet = hasNewProxy({ from, to }) || hasNewServer ? ['kubelet'] : [];
  if (!isControlPlane(from) || !isControlPlane(to)) return kubelet;
  return [
    ...kubelet,
    ...(await componentsWithNewKubeconfig(host.files, from, to)),
    ...(clusterApiUrl(from) === clusterApiUrl(to) ? [] : ['kube-proxy']),
    ...(from.localAPIEndpoint.advertiseAddress === to.localAPIEndpoint.advertiseAddress ? [] : ['coredns']),
  ];
}

/** Takes the lock, plans the change, shows it, and asks for confirmation. It changes nothing. */
export async function prepareReconfigure(
  session: Session,
  loaded: LoadedReconfigure,
  options: ReconfigureOptions,
): Promise<NodeContext<ReconfigureInput>> {
  const node = await openNode(session, { command: 'reconfigure' });
  const transition = await planTransition(session, node, loaded, options);
  if (options.updateProxy) {
    transition.to = await withCompleteNoProxy(
      session.host,
      { ...transition.to, proxyEnvironment: loaded.proxyEnvironment },
      { keepsApiRoute: !isControlPlane(transition.to) },
    );
  }
  const { from, to, given, server } = transition;
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const podNetwork = await planPodNetwork(session.host, transition, loaded);
  const target = reconfigureTarget(node, transition, options);
  const keepsEtcd =
    imageTagOf(from.cluster, 'etcd') === imageTagOf(to.cluster, 'etcd') || isEtcdDowngrade(node.installed, to);
  const forEtcd = keepsEtcd ? withRunningEtcd(node.installed, to) : to;
  const plan = await makePlan(await planContext(session, node, loaded.origins), target, { forEtcd });
  const objects = await planObjects(session, node, transition, target);
  await refuseBadPlan(session, plan, objects);
  const canRollBack = node.source === 'cluster';
  const change = await describePlan(session, node, plan, { command: 'reconfigure', from, given, canRollBack });

  const found = newSettings(node, transition, plan, objects);
  const lines = differenceEvidence(found).flatMap((evidence) => evidence.lines);
  if (lines.length > 0) session.say(['New settings:', ...lines].join('\n  '));
  const summary = showPlan(session, plan, objects, await otherRestarts(session, node, transition));
  (await findOverridden(session.host, from, to)).forEach(session.report);
  if (target.discardEdits) reportDiscarded(session, filesOf(plan));
  if (lines.length + Object.keys(summary.changes).length + summary.restarts.length > 0)
    await session.confirm('Apply these changes?');

  const settings = effectiveSettings(plan);
  return changeContext(session, node.journal, {
    settings,
    origins: loaded.origins,
    overwrite: false,
    renewals: await renewalsForNewNames(session.host.files, change.from, settings),
    input: {
      ...podNetwork,
      discardEdits: target.discardEdits,
      change,
      plan,
      node,
      summary,
      differences: found,
      server,
      address: transition.move?.[1].split(',')[0],
    },
  });
}
