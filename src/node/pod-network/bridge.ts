// The pod network of a cluster with one node, from the standard CNI plugins.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { BRIDGE_NETWORK, bridgeConfig } from '../../../templates/bridge.ts';
import { readCniConfigs, type CniConfigs } from '../../diagnosis/checks/pod-network.ts';
import { isDnsPod, nameOf } from '../../diagnosis/workloads/cluster-view.ts';
import type { Host } from '../../host/host.ts';
import { readRoutes } from '../../host/routes.ts';
import { waitFor } from '../../host/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef, referenceTo } from '../../kube/resources.ts';
import { mountsCniConfig } from '../../model/add-on.ts';
import { splitSubnets } from '../../model/addresses.ts';
import { milliseconds } from '../../model/duration.ts';
import { refused } from '../../model/failure.ts';
import { warningFinding } from '../../model/finding.ts';
import { CNI_STATE_DIR } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';
import { convergeFile } from '../converge-file.ts';
import { localPods } from './status.ts';

const LEASES = `${CNI_STATE_DIR}/networks/${BRIDGE_NETWORK}`;
const USUAL_MTU = 1500;

export async function cniConfigsOf({ host, cri }: NodeContext): Promise<CniConfigs> {
  return readCniConfigs(host, (await attemptRead(() => cri.status())).value?.settings.cniConfDir);
}

/** Set only if the host's way out takes smaller packets, as in some clouds. */
async function smallerMtu({ files }: Host): Promise<number | undefined> {
  const route = (await readRoutes(files)).find(({ isDefault }) => isDefault);
  const mtu = Number(route && (await files.tryRead(`/sys/class/net/${route.interface}/mtu`)));
  return mtu > 0 && mtu < USUAL_MTU ? mtu : undefined;
}

export async function writeBridge(context: NodeContext, path: string): Promise<boolean> {
  const { host, settings, cri } = context;
  const api = await context.api();
  const assigned = async (): Promise<string[] | undefined> =>
    (await api.get<Node>(nodeRef(settings.node.name)))?.spec?.podCIDRs;
  await waitFor(context, {
    what: "the Node's pod range",
    timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall),
    intervalMs: 100,
    until: async () => (await assigned()) !== undefined,
  });
  // In a dry run there is no Node yet.
  const ranges = (await assigned()) ?? splitSubnets(settings.cluster.networking.podSubnet);
  const directories = (await attemptRead(() => cri.status())).value?.settings.cniBinDirs ?? [];
  const plugins = await host.files.existing(directories.map((directory) => `${directory}/firewall`));
  const opensFirewall = plugins.length > 0 && (await host.processes.find('iptables')) !== undefined;
  return convergeFile(context, {
    path,
    content: bridgeConfig({ ranges, mtu: await smallerMtu(host), opensFirewall }),
    mode: 0o644,
  });
}

/** Once an add-on has taken over. CoreDNS moves to the new network, and the other pods are their owners' to restart. */
export async function retireBridge(context: NodeContext, path: string): Promise<void> {
  const { files } = context.host;
  const api = await context.api();
  const leased = await files.list(LEASES);
  const isOnBridge = ({ spec, status }: Pod): boolean =>
    !spec?.hostNetwork && status?.phase === 'Running' && leased.includes(status.podIP ?? '');
  const pods = (await localPods(api, context.settings.node.name)).filter(isOnBridge);
  for (const pod of pods.filter(isDnsPod)) await api.delete(referenceTo({ ...pod, apiVersion: 'v1', kind: 'Pod' }));
  const lines = pods.filter((pod) => !isDnsPod(pod)).map(nameOf);
  if (lines.length > 0) {
    const cause =
      'These pods stay on the bridge network until they are created again, and the pods of other nodes may not reach them.';
    const remedies = [advice('Delete each when it suits you, so that its controller creates it again.')];
    context.report(
      warningFinding('pod-network-changed', cause, { evidence: [{ source: 'pods on this node', lines }], remedies }),
    );
  }
  await files.remove(LEASES);
  await files.remove(path);
}

/** The add-on may have been installed with kubectl, so the stored setting alone does not decide. */
export async function refuseSecondNode(api: KubeClient): Promise<void> {
  for await (const { spec } of api.each<DaemonSet>({ apiVersion: 'apps/v1', kind: 'DaemonSet' })) {
    if (mountsCniConfig(spec?.template.spec)) return;
  }
  throw refused(
    'pod-network-one-node',
    "The cluster's pod network is the bridge, which does not connect the pods of two nodes.",
    {
      remedies: [
        command(
          'First install a CNI add-on, on the control-plane node:',
          'nodeboot',
          'reconfigure',
          '--pod-network',
          'FILE',
        ),
      ],
    },
  );
}
