// Determines the old and new settings of a reconfigure, from the node's state and the user's input.
import { askProbe, readPodManifest } from '../../diagnosis/components/manifest.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../../model/config.ts';
import { Failure, invalid, refused } from '../../model/failure.ts';
import { infoFinding, warningFinding } from '../../model/finding.ts';
import { sameMeaning } from '../../model/json.ts';
import { advice } from '../../model/remedy.ts';
import { isGiven } from '../../node/set-up/compare.ts';
import type { GivenDocuments } from '../../state/journal.ts';
import type { Session } from '../../state/session.ts';
import { isOnHost, movedTo } from '../moved.ts';
import type { OpenNode } from '../open-node.ts';
import { declaredSettings, earlierSettings, type Earlier } from '../plan/earlier-settings.ts';
import { desiredNode, desiredSettings, settingsFromManifests } from './desired.ts';
import { refuseBadMove, refuseUnsafe } from './guards.ts';
import type { LoadedReconfigure } from './input.ts';
import { withWorkerAddress } from './worker-address.ts';
import { serverUrl, storedForWorker } from './worker.ts';

export interface Transition extends Earlier {
  from: NodeSettings;
  to: NodeSettings;
  given: GivenDocuments;
  /** The API server's new URL, for a worker's kubelet. */
  server?: string;
  /** A worker's old and new `node-ip`. */
  move?: [string, string];
}

export interface WorkerOptions {
  apiServer?: string;
  nodeIp?: string;
}

const NONE_GIVEN: GivenDocuments = { cluster: false, kubelet: false, proxy: false };

function hasNodebootFlag({ origins }: LoadedReconfigure): boolean {
  return origins.some(({ kind, where }) => kind === 'NodebootConfiguration' && where.startsWith('--'));
}

async function workerTransition(
  session: Session,
  node: OpenNode,
  input: LoadedReconfigure,
  { apiServer, nodeIp }: WorkerOptions,
): Promise<Transition> {
  const clusterKinds = input.kinds.filter((kind) => kind !== 'InitConfiguration');
  if (
    (input.kinds.length > 0 && !input.isJoin) ||
    isGiven({ field: 'localAPIEndpoint' }, input.origins) ||
    hasNodebootFlag(input)
  ) {
    throw refused('node-has-other-role', 'This node is a worker, so it cannot change cluster-wide settings.', {
      remedies: [
        advice('Run `nodeboot reconfigure` with this file on a control-plane node, then run it here without --config.'),
        advice("To change this node's own settings, pass a JoinConfiguration."),
      ],
    });
  }
  if (clusterKinds.length > 0) {
    session.report(infoFinding('config-no-effect', `A worker does not read ${clusterKinds.join(', ')}.`));
  }
  const server = apiServer === undefined ? undefined : serverUrl(apiServer);
  const { api, stored } = await storedForWorker(session, server);
  const { change } = node.journal.data;
  const present = { ...declaredSettings(node), ...stored };
  const desired = desiredNode(session, { ...(change?.to ?? present), ...stored }, input);
  const { to, move } = await withWorkerAddress(session, node, desired, { server: api.access.server, nodeIp });
  const withStored = { ...node, settings: { ...node.settings, ...stored } };
  const { earlier, safeBase } = await earlierSettings(session, withStored, api);
  // No field of the ClusterConfiguration that may change affects a worker.
  const from = change?.from ?? { ...present, kubelet: earlier[0]?.kubelet ?? present.kubelet };
  refuseUnsafe(node.installed, { ...from, cluster: to.cluster }, to);
  return { from, to, earlier, safeBase, server, move, given: NONE_GIVEN };
}

/**
 * An API server that is down can be repaired from a file or the journal. If it is up, its settings must be readable.
 */
async function refuseUnknownSettings(session: Session, node: OpenNode, input: LoadedReconfigure): Promise<void> {
  const { host, report } = session;
  const { source, unreadable, journal } = node;
  if (source === 'cluster' || journal.data.change) return;
  const url = (await readPodManifest(host, 'kube-apiserver'))?.probeUrl?.replace(/\/livez$/, '/readyz');
  if (unreadable && url && (await askProbe(host, url)).ok) throw new Failure('refused', unreadable.findings);
  if (input.kinds.includes('ClusterConfiguration')) return;
  if (source === 'journal') {
    const cause = 'The API server is unreachable, so this run uses the settings last applied to this node.';
    const remedies = [advice('Once the API server is back, run `nodeboot reconfigure` again.')];
    return unreadable && report(warningFinding('settings-unknown', cause, { remedies }));
  }
  const why = unreadable ? 'The API server is unreachable' : 'The cluster has no stored configuration';
  throw refused('cluster-config-missing', `${why}, and nodeboot has no record of this node's settings.`, {
    remedies: [advice("Pass the cluster's configuration file with --config.")],
  });
}

/** A resumed reconfigure keeps its earlier target, except for what this run's input overrides. */
function resumedSettings(
  session: Session,
  from: ControlPlaneSettings,
  intended: NodeSettings,
  input: LoadedReconfigure,
): ControlPlaneSettings {
  const [start, { localAPIEndpoint: goal = from.localAPIEndpoint }] = [from.localAPIEndpoint, intended];
  // The file may still contain the old address, which must then be replaced again.
  const to = desiredSettings(session, movedTo({ ...intended, localAPIEndpoint: goal }, goal, start), input);
  const isChosen = isGiven({ field: 'localAPIEndpoint' }, input.origins);
  if (isChosen || sameMeaning(to.localAPIEndpoint, goal) || !isOnHost(session.host, goal.advertiseAddress)) return to;
  return movedTo(to, to.localAPIEndpoint, goal);
}

function givenDocuments({ journal }: OpenNode, input: LoadedReconfigure): GivenDocuments {
  const { kinds } = input;
  const { change } = journal.data;
  const wasGiven = (part: keyof GivenDocuments): boolean =>
    change !== undefined && (change.given?.[part] ?? !sameMeaning(change.from[part], change.to[part]));
  return {
    cluster: kinds.includes('ClusterConfiguration') || wasGiven('cluster'),
    kubelet: kinds.includes('KubeletConfiguration') || wasGiven('kubelet'),
    proxy: kinds.includes('KubeProxyConfiguration') || wasGiven('proxy'),
    nodeboot: kinds.includes('NodebootConfiguration') || hasNodebootFlag(input) || wasGiven('nodeboot'),
  };
}

async function controlPlaneTransition(
  session: Session,
  node: OpenNode,
  declared: ControlPlaneSettings,
  input: LoadedReconfigure,
): Promise<Transition> {
  const { journal, installed, source } = node;
  const { change } = journal.data;
  await refuseUnknownSettings(session, node, input);
  const given = givenDocuments(node, input);
  if (change) {
    // Halfway through a move the manifests may have either address, and the old one still has to be replaced.
    const from = { localAPIEndpoint: declared.localAPIEndpoint, ...change.from };
    const to = resumedSettings(session, from, change.to, input);
    refuseUnsafe(installed, from, to);
    await refuseBadMove(session, { ...from, localAPIEndpoint: declared.localAPIEndpoint }, to);
    return { from, to, given, ...(await earlierSettings(session, node)) };
  }

  // With no known settings, every non-default value in the files counts as a manual edit.
  const inferred = settingsFromManifests(installed, { ...declared, kubelet: {} }, declared);
  const present = source === 'files' ? { ...inferred, fieldsFromFlags: [] } : declared;
  const to = desiredSettings(session, present, input);
  const { earlier, safeBase }: Earlier =
    source === 'files' ? { earlier: [present] } : await earlierSettings(session, node);
  const known = source === 'files' ? settingsFromManifests(installed, to, present) : present;
  refuseUnsafe(installed, known, to);
  await refuseBadMove(session, known, to);
  // Without a file, the node goes from its last settings to those stored in the cluster.
  return { from: given.cluster ? known : { ...known, ...earlier[0] }, to, earlier, safeBase, given };
}

export function planTransition(
  session: Session,
  node: OpenNode,
  input: LoadedReconfigure,
  options: WorkerOptions,
): Promise<Transition> {
  const declared = declaredSettings(node);
  if (!isControlPlane(declared)) return workerTransition(session, node, input, options);
  if ((options.apiServer ?? options.nodeIp) === undefined)
    return controlPlaneTransition(session, node, declared, input);
  throw invalid(
    'usage',
    '--api-server and --node-ip are only for workers. On a control-plane node, use --apiserver-advertise-address.',
  );
}
