// From what a node has and what the user asks for, the two ends of a reconfigure.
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
import { serverUrl, storedForWorker } from './worker.ts';

export interface Transition extends Earlier {
  from: NodeSettings;
  to: NodeSettings;
  given: GivenDocuments;
  /** Where a worker's kubelet is to find the API. */
  server?: string;
}

const NONE_GIVEN: GivenDocuments = { cluster: false, kubelet: false, proxy: false };

async function workerTransition(
  session: Session,
  node: OpenNode,
  input: LoadedReconfigure,
  apiServer?: string,
): Promise<Transition> {
  const ofCluster = input.kinds.filter((kind) => kind !== 'InitConfiguration');
  if ((input.kinds.length > 0 && !input.isJoin) || isGiven({ field: 'localAPIEndpoint' }, input.origins)) {
    throw refused(
      'node-has-other-role',
      "This node is a worker, which takes the cluster's settings from the cluster.",
      {
        remedies: [
          advice('Give the file to `nodeboot reconfigure` on a control plane, and then run it here without one.'),
          advice("For this node's own settings, give a JoinConfiguration."),
        ],
      },
    );
  }
  if (ofCluster.length > 0) {
    session.report(infoFinding('config-no-effect', `A worker does not read ${ofCluster.join(', ')}.`));
  }
  const server = apiServer === undefined ? undefined : serverUrl(apiServer);
  const { api, stored } = await storedForWorker(session, server);
  const { change } = node.journal.data;
  const present = { ...declaredSettings(node), ...stored };
  const to = desiredNode(session, { ...(change?.to ?? present), ...stored }, input);
  const { earlier, certain } = await earlierSettings(
    session,
    { ...node, settings: { ...node.settings, ...stored } },
    api,
  );
  // Of the ClusterConfiguration, nothing that may change bears on a worker.
  const from = change?.from ?? { ...present, kubelet: earlier[0]?.kubelet ?? present.kubelet };
  refuseUnsafe(node.installed, { ...from, cluster: to.cluster }, to);
  return { from, to, earlier, certain, server, given: NONE_GIVEN };
}

/** A dead API server may be repaired from a file or the journal. One that is alive has to tell what it stores. */
async function refuseUnknownSettings(
  { host, report }: Session,
  node: OpenNode,
  input: LoadedReconfigure,
): Promise<void> {
  const { source, unreadable, journal } = node;
  if (source === 'cluster' || journal.data.change) return;
  const url = (await readPodManifest(host, 'kube-apiserver'))?.probeUrl?.replace(/\/livez$/, '/readyz');
  if (unreadable && url && (await askProbe(host, url)).ok) throw new Failure('refused', unreadable.findings);
  if (input.kinds.includes('ClusterConfiguration')) return;
  if (source === 'journal') {
    const cause =
      "The API does not answer, so this run goes by the node's journal, and not by what the cluster stores.";
    const remedies = [advice('Once the API is back, run `nodeboot reconfigure` again.')];
    return unreadable && report(warningFinding('settings-unknown', cause, { remedies }));
  }
  const why = unreadable ? 'The API does not answer' : 'The cluster stores no configuration';
  throw refused('cluster-config-missing', `${why}, and nodeboot has no record of this node's settings.`, {
    remedies: [advice('Give the file that the cluster was made from with --config.')],
  });
}

/** An unfinished reconfigure goes on to where it was going, but for what this run says otherwise. */
function resumedSettings(
  session: Session,
  from: ControlPlaneSettings,
  intended: NodeSettings,
  input: LoadedReconfigure,
): ControlPlaneSettings {
  const [start, { localAPIEndpoint: goal = from.localAPIEndpoint }] = [from.localAPIEndpoint, intended];
  // The file may still name the old address, which then has to follow again.
  const to = desiredSettings(session, movedTo({ ...intended, localAPIEndpoint: goal }, goal, start), input);
  const isChosen = isGiven({ field: 'localAPIEndpoint' }, input.origins);
  if (isChosen || sameMeaning(to.localAPIEndpoint, goal) || !isOnHost(session.host, goal.advertiseAddress)) return to;
  return movedTo(to, to.localAPIEndpoint, goal);
}

function givenDocuments({ journal }: OpenNode, { kinds }: LoadedReconfigure): GivenDocuments {
  const { change } = journal.data;
  const wasGiven = (part: keyof GivenDocuments): boolean =>
    change !== undefined && (change.given?.[part] ?? !sameMeaning(change.from[part], change.to[part]));
  return {
    cluster: kinds.includes('ClusterConfiguration') || wasGiven('cluster'),
    kubelet: kinds.includes('KubeletConfiguration') || wasGiven('kubelet'),
    proxy: kinds.includes('KubeProxyConfiguration') || wasGiven('proxy'),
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
    // Half way through, the manifests may name either address, and the old one is what still has to be followed.
    const from = { localAPIEndpoint: declared.localAPIEndpoint, ...change.from };
    const to = resumedSettings(session, from, change.to, input);
    refuseUnsafe(installed, from, to);
    await refuseBadMove(session, { ...from, localAPIEndpoint: declared.localAPIEndpoint }, to);
    return { from, to, given, ...(await earlierSettings(session, node)) };
  }

  // With nothing to go by, all in the files that is no default counts as an edit.
  const sketch = settingsFromManifests(installed, { ...declared, kubelet: {} }, declared);
  const present = source === 'files' ? { ...sketch, fieldsFromFlags: [] } : declared;
  const to = desiredSettings(session, present, input);
  const { earlier, certain }: Earlier =
    source === 'files' ? { earlier: [present] } : await earlierSettings(session, node);
  const known = source === 'files' ? settingsFromManifests(installed, to, present) : present;
  refuseUnsafe(installed, known, to);
  await refuseBadMove(session, known, to);
  // Without a file the node follows the cluster, from the settings that it last had.
  return { from: given.cluster ? known : { ...known, ...earlier[0] }, to, earlier, certain, given };
}

export function planTransition(
  session: Session,
  node: OpenNode,
  input: LoadedReconfigure,
  apiServer?: string,
): Promise<Transition> {
  const declared = declaredSettings(node);
  if (!isControlPlane(declared)) return workerTransition(session, node, input, apiServer);
  if (apiServer === undefined) return controlPlaneTransition(session, node, declared, input);
  throw invalid('usage', '--api-server is for a worker. A control plane takes --apiserver-advertise-address.');
}
