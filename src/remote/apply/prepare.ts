// Finds out what differs from the file, and has every host check its part. It changes no node.
import { isBehind } from '../../lifecycle/upgrade/versions.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { sameMeaning } from '../../model/json.ts';
import { PROGRAM_LINK } from '../../model/paths.ts';
import { NEWEST_TESTED } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { checkKubectl, chooseControlPlane, readCluster, readMembers, readStored, type Cluster } from '../cluster.ts';
import type { ClusterContext } from '../context.ts';
import { clusterDocuments } from '../documents.ts';
import { stopAt, tryEach } from '../findings.ts';
import * as guards from '../guards.ts';
import { excuseUnhealthy, requireHealthy } from '../health.ts';
import { changes, labelled } from '../node-edits.ts';
import { needsLink } from '../program.ts';
import type { RemoteHost } from '../remote-host.ts';
import { lockControlPlanes, reachHosts, readStatuses } from '../survey.ts';
import { openSource, removeBundle } from '../uploads.ts';
import { rolling, type Action, type Stage } from './action.ts';
import type { ApplyContext } from './context.ts';
import { planReconfigure } from './reconfigure.ts';
import { checkSetUp, planSetUp, settingsToJoin } from './set-up.ts';
import { checkUpgrade, installedKubelet, planUpgrade, wasBegun } from './upgrade.ts';

export interface ApplyOptions {
  fix?: boolean;
  dryRun?: boolean;
}

/** Enough for a node that has just been changed to settle. */
const SETTLE_MS = 10_000;

async function survey(context: ClusterContext, { dryRun }: ApplyOptions): Promise<Cluster | undefined> {
  const { hosts } = context;
  const lost = guards.removeCommand('If it is lost for good, run here:', 'NAME');
  const withRemoval = (one: Finding): Finding =>
    one.id === 'ssh-unreachable' ? { ...one, remedies: [lost, ...one.remedies] } : one;
  stopAt((await reachHosts(context)).map(withRemoval));
  if (!dryRun) await lockControlPlanes(context, 'cluster apply');
  stopAt(await readStatuses(context, { whenIdle: true }));
  stopAt([...guards.checkNames(hosts), ...guards.checkOneCluster(hosts), ...guards.checkEntries(hosts, undefined)]);

  const controlPlane = chooseControlPlane(hosts);
  stopAt(controlPlane ? [] : guards.checkNoNodesYet(hosts));
  if (!controlPlane) return undefined;
  const cluster = await readCluster(context, controlPlane);
  const members = hosts.some((host) => host.isBlank) ? await readMembers(cluster) : [];
  stopAt([...guards.checkEntries(hosts, cluster), ...guards.checkBlankHosts(hosts, members)]);
  guards.checkUnlisted(hosts, cluster).forEach(context.report);
  return cluster;
}

/** As `init` would choose it, so that the other hosts can be checked against it. */
async function defaultVersion({ hosts }: ClusterContext): Promise<string> {
  const first = hosts.find((host) => host.isControlPlane);
  return first?.status?.kubernetesVersion ?? (first && (await installedKubelet(first))) ?? NEWEST_TESTED;
}

function checkFile({ file, hosts, shared: { cluster }, source, version, clusterWide }: ApplyContext): Finding[] {
  const { ClusterConfiguration: given, NodebootConfiguration: nodeboot } = clusterWide;
  const controlPlanes = hosts.filter((host) => host.isControlPlane);
  const stored = cluster?.stored.kubernetesVersion;
  const findings: Finding[] = [];
  const refuse = (id: Finding['id'], cause: string, fix: string): number =>
    findings.push(errorFinding(id, cause, { remedies: [advice(fix)] }));
  if (
    controlPlanes.length > 1 &&
    !(given?.controlPlaneEndpoint ?? nodeboot?.virtualAddress ?? cluster?.stored.controlPlaneEndpoint)
  ) {
    const fix = "Set virtualAddress in a NodebootConfiguration, or a load balancer's controlPlaneEndpoint.";
    refuse('config-invalid-value', 'Several control planes need one address for the API.', fix);
  }
  if (stored && isBehind(version, stored)) {
    const source = file.kubernetesVersion ? 'The file' : 'The bundle';
    refuse(
      'upgrade-skew',
      `${source} has ${version}, which is older than the cluster's ${stored}.`,
      `Change it to ${stored}.`,
    );
  }
  if (!cluster && hosts.length > 1 && (nodeboot?.podNetwork ?? source.bundle?.podNetwork) === 'bridge')
    refuse('pod-network-one-node', "The bundle's pod network is the bridge, which is for one node.", 'Set podNetwork.');
  if (!file.install) findings.push(...controlPlanes.filter((host) => !host.isNode).flatMap(checkKubectl));
  return findings;
}

function planLabels({ hosts, shared: { cluster } }: ApplyContext): Action[] {
  return hosts.flatMap((host) => {
    const node = host.isNode ? cluster?.nodes.get(host.name) : undefined;
    return node && changes(labelled(host.entry), node)
      ? { host, change: 'label', summary: 'update its labels and taints' }
      : [];
  });
}

/** Each control plane's `reconfigure` does only the first stage. */
function planEncryption({ hosts, clusterWide }: ApplyContext): Action[] {
  const controlPlanes = hosts.filter((host) => host.isControlPlane && host.isNode);
  const [host] = controlPlanes;
  const isDone = controlPlanes.every(({ status }) => status?.encryption?.stage === 'done');
  if (!host || isDone || !clusterWide.NodebootConfiguration?.encryptSecrets) return [];
  return [{ host, change: 'encrypt', summary: 'take all control planes through the stages of encrypting Secrets' }];
}

async function planChanges(context: ApplyContext, hasNewManifests: boolean): Promise<Stage[]> {
  const { hosts, file, version, source, shared } = context;
  const nodes = hosts.filter((host) => host.isNode);
  const begun = new Set(nodes.filter((host) => wasBegun(context, host)));
  excuseUnhealthy(context);
  // What an earlier run left may be why nodes are unhealthy. They are checked again before each later step.
  if (begun.size === 0 && hosts.every(({ status }) => status?.state !== 'unfinished' && !status?.unfinishedChange))
    await requireHealthy(context, nodes, { withinMs: SETTLE_MS, isFresh: true });

  const upgrades = await planUpgrade(context);
  const isNewVersion = isBehind(shared.cluster?.stored.kubernetesVersion, version);
  const isResumed = nodes.some(({ status }) => status?.unfinishedChange?.command === 'upgrade');
  // Halfway, a node cannot take new settings until it has the cluster's version.
  const upgrading = new Set(isResumed || !isNewVersion ? upgrades.map(({ host }) => host) : []);
  const reconfigures = await planReconfigure(context, { upgrading, hasNewManifests });

  const batchSize = file.batchSize ?? Math.ceil(hosts.filter((host) => !host.isControlPlane).length / 10 || 1);
  const imports = (source.bundle && isNewVersion ? nodes : []).map((host): Action => ({
    host,
    change: 'import-images',
    summary: `import the images of ${version}`,
  }));
  // New settings come first where they can: a flag that the new version no longer has must go before the upgrade.
  const mayGoFirst = !nodes.some((host) => host.isControlPlane && upgrading.has(host) && host.status?.unfinishedChange);
  const isLate = ({ host }: Action): boolean =>
    upgrading.size > 0 && (!mayGoFirst || upgrading.has(host) || !host.isControlPlane);
  return [
    ...rolling(
      reconfigures.filter((action) => !isLate(action)),
      batchSize,
    ),
    imports,
    ...rolling(upgrades, batchSize, (host) => begun.has(host)),
    ...rolling(reconfigures.filter(isLate), batchSize),
    planEncryption(context),
  ];
}

async function checkActions(context: ApplyContext, actions: Action[]): Promise<void> {
  const byHost = new Map<RemoteHost, Action>();
  for (const action of actions)
    if (['init', 'join', 'upgrade'].includes(action.change)) byHost.set(action.host, action);
  const settings = actions.some(({ change }) => change === 'init' || change === 'join')
    ? await settingsToJoin(context)
    : {};
  const check = async (host: RemoteHost): Promise<void> => {
    const action = byHost.get(host);
    if (action)
      await (action.change === 'upgrade' ? checkUpgrade(context, action) : checkSetUp(context, action, settings));
  };
  context.progress('running preflight');
  const findings = await tryEach([...byHost.keys()], check);
  // The next run copies it again.
  const damaged = new Set(findings.flatMap(({ id, hosts = [] }) => (id === 'bundle-damaged' ? hosts : [])));
  await tryEach(
    [...byHost.keys()].filter(({ name }) => damaged.has(name)),
    removeBundle,
  );
  stopAt(findings);
}

export async function prepareApply(
  base: ClusterContext,
  options: ApplyOptions,
): Promise<{ context: ApplyContext; stages: Stage[] }> {
  const { file, hosts, program } = base;
  const source = await openSource(base);
  const cluster = await survey(base, options);
  const nodeboot = cluster && (await readStored(cluster.kubectl, 'NodebootConfiguration'));
  const version =
    file.kubernetesVersion ??
    source.bundle?.kubernetesVersion ??
    cluster?.stored.kubernetesVersion ??
    (await defaultVersion(base));
  const clusterWide = clusterDocuments(file, nodeboot?.podNetwork);
  const context = {
    ...base,
    fix: options.fix === true,
    source,
    shared: { cluster, warnings: [] },
    version,
    clusterWide,
    storedNodeboot: nodeboot,
  };
  stopAt(checkFile(context));

  base.progress('comparing the hosts with the file');
  const hasNewManifests = !sameMeaning(
    (clusterWide.NodebootConfiguration ?? nodeboot)?.podNetwork,
    nodeboot?.podNetwork,
  );
  const [init, joins] = planSetUp(context);
  // New hosts join last, so that they get the new settings and version at once.
  const work = [init, planLabels(context), ...(cluster ? await planChanges(context, hasNewManifests) : []), joins];
  await checkActions(context, work.flat());

  const busy = new Set(work.flat().map(({ host }) => host));
  const links = hosts
    .filter((host) => !busy.has(host) && needsLink(host, program))
    .map((host): Action => ({ host, change: 'link', summary: `install this nodeboot as ${PROGRAM_LINK}` }));
  return { context, stages: [links, ...work].filter((stage) => stage.length > 0) };
}
