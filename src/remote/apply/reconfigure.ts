// Nodes whose settings differ from the file's. A node's own dry run says whether they do.
import type { FollowUpCommand } from '../../lifecycle/reconfigure/follow-up.ts';
import type { PlanSummary } from '../../lifecycle/plan/report.ts';
import { DEFAULT_BIND_PORT } from '../../config/defaults.ts';
import { joinHostPort, splitHostPort } from '../../model/addresses.ts';
import { Failure } from '../../model/failure.ts';
import { infoFinding, warningFinding } from '../../model/finding.ts';
import { MANIFESTS_DIR } from '../../model/paths.ts';
import { advice, command } from '../../model/remedy.ts';
import type { PhaseResult } from '../../pipeline/events.ts';
import { nodeDocuments } from '../documents.ts';
import { onHost, stopAt, tryEach } from '../findings.ts';
import { namesOf } from '../guards.ts';
import { needsLink } from '../program.ts';
import type { RemoteHost, RemoteResult } from '../remote-host.ts';
import { uploadManifests } from '../uploads.ts';
import type { Action } from './action.ts';
import { runOn, type ApplyContext } from './context.ts';
import { storesFile } from './stored.ts';

type Reconfigured = RemoteResult &
  PlanSummary & { phases?: PhaseResult[]; differences: string[]; elsewhere: FollowUpCommand[] };

/** A worker that still uses one control plane's own address moves to the cluster's endpoint. */
function serverFlag(context: ApplyContext, { status, isControlPlane }: RemoteHost): string[] {
  const {
    ClusterConfiguration: given,
    NodebootConfiguration: nodeboot,
    InitConfiguration: init,
  } = context.file.documents;
  const endpoint = given?.controlPlaneEndpoint ?? nodeboot?.virtualAddress;
  if (isControlPlane || !endpoint || !status?.server) return [];
  const present = splitHostPort(new URL(status.server).host);
  const { host, port = init?.localAPIEndpoint?.bindPort || present.port || DEFAULT_BIND_PORT } =
    splitHostPort(endpoint);
  const isDirect = context.hosts.some((one) => one.isControlPlane && one.status?.addresses.includes(present.host));
  return isDirect && present.host !== host ? [`--api-server=${joinHostPort(host, port)}`] : [];
}

async function runReconfigure(
  context: ApplyContext,
  host: RemoteHost,
  flags: string[],
  stores: boolean,
): Promise<Reconfigured> {
  const configuration = { ...(stores && context.clusterWide), ...nodeDocuments(context.file, host) };
  return runOn<Reconfigured>(context, host, ['reconfigure', ...flags], { configuration });
}

function detailsOf({ differences, changes, restarts, phases = [] }: Reconfigured): string[] {
  const lines = differences.length > 0 ? differences : Object.keys(changes).map((name) => `changes ${name}`);
  if (restarts.length > 0) return [...lines, `restarts ${restarts.join(', ')}`];
  const others = phases.filter(({ name, status }) => status === 'changed' && !name.includes('/'));
  return lines.length > 0 ? lines : others.map(({ name }) => `runs the phase ${name}`);
}

/** Behind one address, the API would behave differently from one request to the next. */
function warnOfUnsharedEdits({ hosts, report }: ApplyContext, previews: Map<RemoteHost, Reconfigured>): void {
  const joining = hosts.filter((host) => host.isControlPlane && !host.isNode);
  for (const [host, { keptEdits = {} }] of joining.length > 0 ? previews : []) {
    const evidence = Object.entries(keptEdits).flatMap(([source, lines]) =>
      source.startsWith(MANIFESTS_DIR) ? { source, lines } : [],
    );
    if (evidence.length === 0) continue;
    const cause = `Its static pods have manual edits, which ${namesOf(joining)} will not get.`;
    const remedies = [
      command('To share them, put what this writes into the file:', 'nodeboot', 'config', 'export', 'DIR'),
    ];
    report(onHost(host.name, warningFinding('hand-edit-not-shared', cause, { evidence, remedies })));
  }
}

/** Someone who has deleted a file's last flag expects it to go. */
function noteKeptSettings({ file, clusterWide, shared: { cluster }, report }: ApplyContext): void {
  if (!file.documents.ClusterConfiguration || clusterWide.ClusterConfiguration) return;
  const components = ['apiServer', 'controllerManager', 'scheduler'] as const;
  const kept = components.filter((name) => Object.keys(cluster?.stored[name] ?? {}).length > 0);
  if (kept.length === 0) return;
  const cause = `The ClusterConfiguration has only a version, so the cluster keeps its settings of ${kept.join(', ')}.`;
  report(infoFinding('setting-kept', cause, { remedies: [advice(`To remove them, add \`${kept[0]}: {}\`.`)] }));
}

/** Such a node matches the file if the cluster's stored settings do. */
function onlyFollows(context: ApplyContext, host: RemoteHost): boolean {
  const hasOwnSettings = Object.keys(nodeDocuments(context.file, host)).length + serverFlag(context, host).length > 0;
  return host.status?.upToDate === true && !hasOwnSettings && !needsLink(host, context.program);
}

/** A node in `upgrading` may be unable to say until its upgrade has finished. */
export async function planReconfigure(
  context: ApplyContext,
  { upgrading, hasNewManifests }: { upgrading: Set<RemoteHost>; hasNewManifests: boolean },
): Promise<Action[]> {
  noteKeptSettings(context);
  const nodes = context.hosts.filter((host) => host.isNode);
  const previews = new Map<RemoteHost, Reconfigured>();
  const preview = async (host: RemoteHost): Promise<void> => {
    if (host.isControlPlane && hasNewManifests) await uploadManifests(context, host, context.source);
    // The new endpoint answers only once the control planes have been changed.
    if (serverFlag(context, host).length > 0) return;
    try {
      previews.set(host, await runReconfigure(context, host, ['--dry-run'], host.isControlPlane));
    } catch (error) {
      if (!(error instanceof Failure && upgrading.has(host))) throw error;
    }
  };
  // A dry run costs a second or two on each host, and finds the edits that a new control plane would lack.
  const mayFollow = context.hosts.some((host) => host.isControlPlane && !host.isNode)
    ? []
    : nodes.filter((host) => onlyFollows(context, host));
  const followers = new Set(mayFollow.length > 0 && (await storesFile(context)) ? mayFollow : []);
  stopAt(
    await tryEach(
      nodes.filter((host) => !followers.has(host)),
      preview,
    ),
  );
  warnOfUnsharedEdits(context, previews);

  const following = new Set(
    [...previews.values()].flatMap(({ elsewhere }) => elsewhere.flatMap(({ nodes: names }) => names)),
  );
  return nodes.flatMap((host): Action[] => {
    const found = previews.get(host);
    const action = { host, change: 'reconfigure', summary: 'reconfigure' } as const;
    const [server] = serverFlag(context, host);
    if (server) return [{ ...action, details: [`uses the API at ${server.replace(/.*=/, '')}`] }];
    if (followers.has(host)) return [];
    if (!found) return [{ ...action, summary: 'reconfigure, if its settings differ' }];
    if (found.changed || host.status?.unfinishedChange?.command === 'reconfigure')
      return [{ ...action, details: detailsOf(found) }];
    return following.has(host.name) ? [{ ...action, details: ["takes the cluster's new settings"] }] : [];
  });
}

export async function reconfigure(context: ApplyContext, { host, leads = false }: Action): Promise<boolean> {
  return (await runReconfigure(context, host, ['--yes', ...serverFlag(context, host)], leads)).changed;
}
