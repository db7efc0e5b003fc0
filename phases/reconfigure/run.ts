import { planAddons } from '../../src/lifecycle/addons.ts';
import { refuseBadPlan } from '../../src/lifecycle/checks.ts';
import { planProxyConfig, PROXY_CONFIG } from '../../src/lifecycle/cluster-address.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../../src/lifecycle/etcd-version.ts';
import { contextFor, liveClient, openNode, type OpenNode } from '../../src/lifecycle/open-node.ts';
import { aimAt } from '../../src/lifecycle/plan/earlier-settings.ts';
import { effectiveSettings, filesOf, makePlan, type Plan } from '../../src/lifecycle/plan/plan.ts';
import * as report from '../../src/lifecycle/plan/report.ts';
import { restartsOf } from '../../src/lifecycle/plan/restarts.ts';
import { readersOfRevisedKubeconfigs } from '../../src/lifecycle/reconfigure/certificates.ts';
import { meaningfulDifferences } from '../../src/lifecycle/reconfigure/desired.ts';
import { followUpCommands, type FollowUpCommand } from '../../src/lifecycle/reconfigure/follow-up.ts';
import type { ReconfigureInput } from '../../src/lifecycle/reconfigure/input.ts';
import { hasNewProxy } from '../../src/lifecycle/reconfigure/kubelet-proxy.ts';
import { planTransition, type Transition } from '../../src/lifecycle/reconfigure/transition.ts';
import { describeChange, transact } from '../../src/lifecycle/transaction.ts';
import { clusterApiUrl } from '../../src/model/addresses.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { differences, type Difference } from '../../src/model/json.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import { changeableFiles } from '../../src/node/copies.ts';
import { differenceEvidence } from '../../src/node/set-up/compare.ts';
import type { Session } from '../../src/state/session.ts';
import { imageTagOf } from '../../templates/images.ts';
import { reconfigureWorkflow, type ReconfigureContext } from './workflow.ts';

export interface ReconfigureOptions {
  apiServer?: string;
  discardEdits?: boolean;
  /** Take the proxy variables of the calling shell. */
  updateProxy?: boolean;
}

export interface ReconfigureResult extends report.PlanSummary {
  differences: Difference[];
  elsewhere: FollowUpCommand[];
}

async function planFiles(
  session: Session,
  node: OpenNode,
  { from, to, earlier, certain }: Transition,
  { origins }: ReconfigureInput,
  { discardEdits = false, updateProxy: replacesProxy }: ReconfigureOptions,
): Promise<Plan> {
  const { journal, installed } = node;
  const [old, next] = [from, to].map((settings) => settings.localAPIEndpoint?.advertiseAddress);
  const move = old && next && old !== next ? ([old, next] as [string, string]) : undefined;
  const keepsEtcd =
    imageTagOf(from.cluster, 'etcd') === imageTagOf(to.cluster, 'etcd') || isEtcdDowngrade(installed, to);
  return makePlan(
    { host: session.host, init: await session.initSystem(journal.data.initSystem), origins },
    aimAt(node, earlier, { to, certain, move, discardEdits, replacesProxy, isUpgrade: false }),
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
  if (node.source !== 'cluster' || !isControlPlane(plan.aim.to)) return [];
  const api = await liveClient(session, node);
  const proxyConfig = given.proxy ? await planProxyConfig(api, from, plan.aim) : undefined;
  return [...(proxyConfig ? [proxyConfig] : []), ...(await planAddons(session.host, api, plan.aim))];
}

/** Without those that the node has already, by an edit or in a document whose earlier version is not known. */
function newsIn(node: OpenNode, { from, to, server }: Transition, plan: Plan, objects: report.Merged[]): Difference[] {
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

export async function runReconfigure(
  session: Session,
  input: ReconfigureInput,
  options: ReconfigureOptions,
): Promise<ReconfigureResult> {
  const { apiServer, updateProxy } = options;
  const node = await openNode(session, { command: 'reconfigure' });
  const transition = await planTransition(session, node, input, apiServer);
  if (updateProxy) transition.to = { ...transition.to, proxyEnvironment: input.proxyEnvironment };
  const { from, to, given, server } = transition;
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const plan = await planFiles(session, node, transition, input, options);
  const objects = await planObjects(session, node, transition, plan);
  await refuseBadPlan(session, plan, objects);
  const settings = effectiveSettings(plan);
  const change = await describeChange(session, node.journal, {
    command: 'reconfigure',
    from,
    to,
    given,
    discardEdits: plan.aim.discardEdits,
    files: changeableFiles(settings),
    canRollBack: node.source === 'cluster',
  });

  const found = newsIn(node, transition, plan, objects);
  const restarts = restartsOf(plan, objects, await otherRestarts(session, node, transition));
  const summary = report.summaryOf([...filesOf(plan), ...objects], restarts, plan.aim);
  const lines = differenceEvidence(found).flatMap((evidence) => evidence.lines);
  if (lines.length > 0) session.say(['New settings:', ...lines.map((line) => `  ${line}`)].join('\n'));
  report.showSummary(session, summary);
  if (plan.aim.discardEdits) report.reportDiscarded(session, filesOf(plan));
  if (lines.length + Object.keys(summary.changes).length + restarts.length > 0) await session.confirm('Apply this?');

  const base = await contextFor(session, node, { settings, origins: input.origins });
  const context: ReconfigureContext = {
    ...base,
    change,
    plan,
    given,
    server,
    restarts,
    live: () => liveClient(session, node),
  };
  await transact(session, reconfigureWorkflow, context);

  const isNews = given.cluster || given.kubelet || found.some(({ field }) => field.startsWith('localAPIEndpoint'));
  const elsewhere =
    isControlPlane(from) && isControlPlane(to) && isNews ? await followUpCommands(await context.api(), from, to) : [];
  return { ...summary, differences: found, elsewhere };
}
