import { imageTagOf } from '../../../templates/images.ts';
import { clusterApiUrl } from '../../model/addresses.ts';
import { isControlPlane } from '../../model/config.ts';
import { differences, type Difference } from '../../model/json.ts';
import { checkPatches } from '../../node/check-patches.ts';
import type { NodeContext } from '../../node/context.ts';
import { changeableFiles } from '../../node/copies.ts';
import { differenceEvidence } from '../../node/set-up/compare.ts';
import type { Session } from '../../state/session.ts';
import { planAddons } from '../addons.ts';
import { refuseBadPlan } from '../checks.ts';
import { planProxyConfig, PROXY_CONFIG } from '../cluster-address.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../etcd-version.ts';
import { changeContext, type PlanInput } from '../input.ts';
import { liveClient, openNode, type OpenNode } from '../open-node.ts';
import { targetFor } from '../plan/earlier-settings.ts';
import { effectiveSettings, filesOf, makePlan, type Plan } from '../plan/plan.ts';
import * as report from '../plan/report.ts';
import { restartsOf } from '../plan/restarts.ts';
import { describeChange } from '../transaction.ts';
import { readersOfRevisedKubeconfigs, renewalsForNewNames } from './certificates.ts';
import { meaningfulDifferences } from './desired.ts';
import type { LoadedReconfigure } from './input.ts';
import { hasNewProxy } from './kubelet-proxy.ts';
import { planTransition, type Transition } from './transition.ts';

export interface ReconfigureOptions {
  apiServer?: string;
  discardEdits?: boolean;
  /** Take the proxy variables of the calling shell. */
  updateProxy?: boolean;
}

export interface ReconfigureInput extends PlanInput {
  /** Where a worker's kubelet is to find the API. */
  server?: string;
}

async function planFiles(
  session: Session,
  node: OpenNode,
  { from, to, earlier, certain }: Transition,
  { origins }: LoadedReconfigure,
  { discardEdits = false, updateProxy: replacesProxy }: ReconfigureOptions,
): Promise<Plan> {
  const { journal, installed } = node;
  const [old, next] = [from, to].map((settings) => settings.localAPIEndpoint?.advertiseAddress);
  const move = old && next && old !== next ? ([old, next] as [string, string]) : undefined;
  const keepsEtcd =
    imageTagOf(from.cluster, 'etcd') === imageTagOf(to.cluster, 'etcd') || isEtcdDowngrade(installed, to);
  return makePlan(
    { host: session.host, init: await session.initSystem(journal.data.initSystem), origins },
    targetFor(node, earlier, { to, certain, move, discardEdits, replacesProxy, isUpgrade: false }),
    { forEtcd: keepsEtcd ? withRunningEtcd(installed, to) : to },
  );
}

/** While the API is down they cannot be merged ahead, and their own phases do it. */
async function planObjects(
  session: Session,
  node: OpenNode,
  { from, given }: Transition,
  plan: Plan,
): Promise<report.Merged[]> {
  if (node.source !== 'cluster' || !isControlPlane(plan.target.to)) return [];
  const api = await liveClient(session, node);
  const proxyConfig = given.proxy ? await planProxyConfig(api, from, plan.target) : undefined;
  return [...(proxyConfig ? [proxyConfig] : []), ...(await planAddons(session.host, api, plan.target))];
}

/** Without those that the node has already, by an edit or in a document whose earlier version is not known. */
function newSettings(
  node: OpenNode,
  { from, to, server }: Transition,
  plan: Plan,
  objects: report.Merged[],
): Difference[] {
  const proxyConfig = objects.find(({ name }) => name === PROXY_CONFIG)?.changes ?? [];
  const hasNewFlags = plan.kubelet?.flags.content !== undefined;
  return [
    ...meaningfulDifferences({ ...from, proxy: to.proxy }, to).filter(
      ({ field }) => field !== 'nodeRegistration.kubeletExtraArgs' || hasNewFlags,
    ),
    ...proxyConfig.map((one) => ({ ...one, field: `KubeProxyConfiguration.${one.field}` })),
    ...(hasNewProxy({ from, to }) ? differences(from.proxyEnvironment, to.proxyEnvironment, 'environment') : []),
    ...differences(node.installed.server, server ?? node.installed.server, 'server'),
  ];
}

async function otherRestarts({ host }: Session, node: OpenNode, { from, to, server }: Transition): Promise<string[]> {
  const ofKubelet = hasNewProxy({ from, to }) || (server ?? node.installed.server) !== node.installed.server;
  if (!isControlPlane(from) || !isControlPlane(to)) return ofKubelet ? ['kubelet'] : [];
  return [
    ...(ofKubelet ? ['kubelet'] : []),
    ...(await readersOfRevisedKubeconfigs(host.files, from, to)),
    ...(clusterApiUrl(from) === clusterApiUrl(to) ? [] : ['kube-proxy']),
    ...(from.localAPIEndpoint.advertiseAddress === to.localAPIEndpoint.advertiseAddress ? [] : ['coredns']),
  ];
}

/** Plans the change, shows it, and asks. It takes the lock, and changes nothing. */
export async function prepareReconfigure(
  session: Session,
  loaded: LoadedReconfigure,
  options: ReconfigureOptions,
): Promise<{ context: NodeContext<ReconfigureInput>; summary: report.PlanSummary; differences: Difference[] }> {
  const { apiServer, updateProxy } = options;
  const node = await openNode(session, { command: 'reconfigure' });
  const transition = await planTransition(session, node, loaded, apiServer);
  if (updateProxy) transition.to = { ...transition.to, proxyEnvironment: loaded.proxyEnvironment };
  const { from, to, given, server } = transition;
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const plan = await planFiles(session, node, transition, loaded, options);
  const objects = await planObjects(session, node, transition, plan);
  await refuseBadPlan(session, plan, objects);
  const settings = effectiveSettings(plan);
  const change = await describeChange(session, node.journal, {
    command: 'reconfigure',
    from,
    to,
    given,
    discardEdits: plan.target.discardEdits,
    files: changeableFiles(settings),
    canRollBack: node.source === 'cluster',
  });

  const found = newSettings(node, transition, plan, objects);
  const restarts = restartsOf(plan, objects, await otherRestarts(session, node, transition));
  const summary = report.summaryOf([...filesOf(plan), ...objects], restarts, plan.target);
  const lines = differenceEvidence(found).flatMap((evidence) => evidence.lines);
  if (lines.length > 0) session.say(['New settings:', ...lines.map((line) => `  ${line}`)].join('\n'));
  report.showSummary(session, summary);
  if (plan.target.discardEdits) report.reportDiscarded(session, filesOf(plan));
  if (lines.length + Object.keys(summary.changes).length + restarts.length > 0) await session.confirm('Apply this?');

  const context = await changeContext(session, node.journal, {
    settings,
    origins: loaded.origins,
    overwrite: false,
    renewals: await renewalsForNewNames(session.host.files, change.from, settings),
    input: { change, plan, node, restarts, server },
  });
  return { context, summary, differences: found };
}
