import { imageTagOf } from '../templates/images.ts';
import type { LoadedInit } from '../src/config/load-init.ts';
import { describeChange, runChange } from '../src/lifecycle/change.ts';
import { readProxyConfig } from '../src/lifecycle/cluster-address.ts';
import { isEtcdDowngrade, withRunningEtcd } from '../src/lifecycle/etcd-version.ts';
import { kubeletEdits, manifestEdits } from '../src/lifecycle/hand-edits.ts';
import { contextFor, openNode, type OpenNode } from '../src/lifecycle/open-node.ts';
import * as desired from '../src/lifecycle/reconfigure/desired.ts';
import { errandsElsewhere, type Errand } from '../src/lifecycle/reconfigure/elsewhere.ts';
import { refuseBadMove, refuseUnsafe } from '../src/lifecycle/reconfigure/guards.ts';
import { serverUrl, storedForWorker } from '../src/lifecycle/reconfigure/worker.ts';
import { podsToReplace, wantedPods } from '../src/lifecycle/wanted-pods.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../src/model/config.ts';
import { invalid, refused } from '../src/model/failure.ts';
import { differences, type Difference } from '../src/model/json.ts';
import { advice } from '../src/model/remedy.ts';
import { ifAnswered, ownClient } from '../src/node/current-settings.ts';
import type { Session } from '../src/node/session.ts';
import { differenceEvidence, isGiven } from '../src/node/set-up/compare.ts';
import { checkPatches } from '../src/patches/check.ts';
import { reconfigureWorkflow, type ReconfigureContext } from './reconfigure.ts';

export interface ReconfigureResult {
  differences: Difference[];
  elsewhere: Errand[];
}

interface Ends {
  from: NodeSettings;
  to: NodeSettings;
  server?: string;
}

/** Without a file the node follows the cluster, from the settings that it last had. */
function lastApplied({ journal, settings }: OpenNode): NodeSettings {
  const { cluster, kubelet } = journal.data.settings ?? settings;
  return { ...settings, kubelet, cluster: { ...cluster, kubernetesVersion: settings.cluster.kubernetesVersion } };
}

async function endsForWorker(session: Session, node: OpenNode, input: LoadedInit, apiServer?: string): Promise<Ends> {
  if (input.kinds.length > 0 || isGiven({ field: 'localAPIEndpoint' }, input.origins)) {
    throw refused('node-has-other-role', 'This node is a worker, which takes its settings from the cluster.', {
      remedies: [
        advice('Give the file to `nodeboot reconfigure` on a control plane, and then run it here without one.'),
      ],
    });
  }
  const server = apiServer === undefined ? undefined : serverUrl(apiServer);
  const stored = await storedForWorker(session, node.settings, server);
  const patchesDirectory = input.init.patches?.directory ?? stored.patchesDirectory;
  // Of the ClusterConfiguration, nothing that may change bears on a worker.
  return { from: { ...lastApplied(node), cluster: stored.cluster }, to: { ...stored, patchesDirectory }, server };
}

async function endsForControlPlane(
  session: Session,
  node: OpenNode,
  present: ControlPlaneSettings,
  input: LoadedInit,
): Promise<Ends> {
  const { journal, installed, source } = node;
  const earlier = journal.data.change;
  const hasFile = input.kinds.includes('ClusterConfiguration');
  if (source === 'files' && !hasFile && !earlier) {
    throw refused('cluster-config-missing', "The API does not answer and no journal holds this node's settings.", {
      remedies: [advice('Give the file that the cluster was made from with --config.')],
    });
  }
  const { localAPIEndpoint } = present;
  const stored =
    source === 'cluster'
      ? await ifAnswered(async () => readProxyConfig(await ownClient(session, installed)))
      : undefined;
  const now = { ...present, proxy: stored ?? present.proxy };
  // Half way through, the manifests may name either address, and the old one is what still has to be followed.
  const base = earlier ? { localAPIEndpoint, ...earlier.from } : now;
  const to = desired.desiredSettings(session, base, input);
  const known = source === 'files' ? desired.settingsFromManifests(installed, to, now) : now;
  const from = earlier ? base : { localAPIEndpoint, ...(hasFile ? known : { ...lastApplied(node), proxy: now.proxy }) };
  refuseUnsafe(installed, earlier || hasFile ? from : now, to);
  await refuseBadMove(session, { ...from, localAPIEndpoint }, to);
  return { from, to };
}

/** Shows what would change, and returns once the user has agreed, or if nothing would. */
async function ask(session: Session, context: ReconfigureContext, found: Difference[]): Promise<void> {
  const { host, pods, change, resuming } = context;
  const { progress, report, waiting } = session;
  const edits = resuming
    ? []
    : [
        ...(await manifestEdits(host, change.from, pods)),
        ...(await kubeletEdits({ ...context, progress, report, waiting }, change.from)),
      ];
  const replaced = await podsToReplace(host, pods);
  const lines = differenceEvidence(found).flatMap((evidence) => evidence.lines);
  if (lines.length > 0) session.say(['What changes:', ...lines.map((line) => `  ${line}`)].join('\n'));
  if (replaced.length > 0) session.say(`What restarts, one at a time: ${replaced.join(', ')}.`);
  edits.forEach(report);
  if (lines.length + replaced.length + edits.length > 0) await session.confirm('Apply this?');
}

export async function runReconfigure(
  session: Session,
  input: LoadedInit,
  { apiServer }: { apiServer?: string },
): Promise<ReconfigureResult> {
  const node = await openNode(session, { command: 'reconfigure' });
  const { journal, installed, settings: present, source } = node;
  if (isControlPlane(present) && apiServer !== undefined) {
    throw invalid('usage', '--api-server is for a worker. A control plane takes --apiserver-advertise-address.');
  }
  const { from, to, server } = isControlPlane(present)
    ? await endsForControlPlane(session, node, present, input)
    : await endsForWorker(session, node, input, apiServer);
  (await checkPatches(session.host, to.patchesDirectory, to)).forEach(session.report);

  const base = await contextFor(session, node, { settings: to, origins: input.origins });
  const keepsEtcd =
    imageTagOf(from.cluster, 'etcd') === imageTagOf(to.cluster, 'etcd') || isEtcdDowngrade(installed, to);
  const change = await describeChange(session, journal, {
    command: 'reconfigure',
    from,
    to,
    canUndo: source === 'cluster',
  });
  const context: ReconfigureContext = {
    ...base,
    change,
    pods: await wantedPods(base.host, keepsEtcd ? withRunningEtcd(installed, to) : to),
    given: {
      cluster: input.kinds.includes('ClusterConfiguration'),
      kubelet: input.kinds.includes('KubeletConfiguration'),
      proxy: input.kinds.includes('KubeProxyConfiguration'),
    },
    server,
    lenient: session.isPreview,
  };
  const found = [
    ...desired.meaningfulDifferences(change.from, to),
    ...differences(installed.server, server ?? installed.server, 'server'),
  ];
  await ask(session, context, found);
  await runChange(session, reconfigureWorkflow, context);

  const isNewsToOthers =
    isControlPlane(from) &&
    isControlPlane(to) &&
    (input.kinds.length > 0 || found.some(({ field }) => field.startsWith('localAPIEndpoint')));
  return { differences: found, elsewhere: isNewsToOthers ? await errandsElsewhere(await context.api(), from, to) : [] };
}
