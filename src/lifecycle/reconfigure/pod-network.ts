import { readAddOn } from '../../config/pod-network.ts';
import { checkContext } from '../../diagnosis/checks/context.ts';
import { checkPodNetwork } from '../../diagnosis/checks/pod-network.ts';
import type { Host } from '../../host/host.ts';
import { NODES } from '../../kube/resources.ts';
import type { AddOn } from '../../model/add-on.ts';
import { podNetworkOf, type NodeSettings } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { sameMeaning } from '../../model/json.ts';
import type { NodeContext } from '../../node/context.ts';
import type { GivenDocuments } from '../../state/journal.ts';
import type { LoadedReconfigure } from './input.ts';

export interface PodNetworkChange {
  /** Whether this run installs, replaces or applies again the pod network. */
  changesPodNetwork: boolean;
  addOn?: AddOn;
}

function hasPodNetworkFlag({ origins }: LoadedReconfigure): boolean {
  return origins.some(({ where }) => where === '--pod-network');
}

/** A file that only repeats the setting leaves the add-on alone, which is its operator's by now. The flag applies it again. */
export async function planPodNetwork(
  host: Host,
  { from, to, given }: Record<'from' | 'to', NodeSettings> & { given: GivenDocuments },
  input: LoadedReconfigure,
): Promise<PodNetworkChange> {
  const isNew = given.nodeboot === true && !sameMeaning(podNetworkOf(from), podNetworkOf(to));
  const changesPodNetwork = isNew || hasPodNetworkFlag(input);
  return { changesPodNetwork, addOn: changesPodNetwork ? await readAddOn(host, podNetworkOf(to)) : undefined };
}

export async function checkNewPodNetwork(context: NodeContext<PodNetworkChange>): Promise<Finding[]> {
  const { settings, init, origins, input } = context;
  if (!input.changesPodNetwork) return [];
  const options = {
    command: 'doctor',
    node: settings.node,
    init,
    origins,
    resuming: true,
    addOn: input.addOn,
  } as const;
  const findings = await checkPodNetwork({ ...checkContext(context, options), cluster: settings });
  if (podNetworkOf(settings) === 'bridge' && (await (await context.api()).list(NODES, { limit: 2 })).length > 1) {
    findings.push(
      errorFinding('pod-network-one-node', 'The bridge network is for one node, and this cluster has more.'),
    );
  }
  return findings.map((finding) => ({ ...finding, check: 'PodNetwork' }));
}
