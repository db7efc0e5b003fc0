import { basename, join } from 'node:path';
import { BRIDGE_NETWORK } from '../../../templates/bridge.ts';
import type { Host } from '../../host/host.ts';
import { dig, digString, tryParseJson } from '../../model/json.ts';
import { BRIDGE_CONFIG_NAME, CNI_STATE_DIR } from '../../model/paths.ts';

export const IPVS_LINK = 'kube-ipvs0';

/** Other container tools keep their networks in the same directory. */
const OTHER_TOOLS_NETWORK = /podman|nerdctl|buildkit/;

/** The node-wide links that each plugin creates. A pod's own link is removed with the pod. */
const LINKS_BY_PLUGIN: Record<string, string[] | undefined> = {
  flannel: ['cni0', 'flannel.1', 'flannel-v6.1', 'flannel-wg', 'flannel-wg-v6'],
  calico: ['vxlan.calico', 'vxlan-v6.calico'],
  'cilium-cni': ['cilium_host', 'cilium_vxlan', 'cilium_geneve'],
};

interface PodNetwork {
  name: string;
  plugins: unknown[];
}

/** The runtime gives pods the first network in its directory, and no other. */
async function podNetwork({ files }: Host, directory: string): Promise<PodNetwork | undefined> {
  const file = (await files.list(directory)).find((name) => /\.(conf|conflist|json)$/.test(name));
  const document = file && tryParseJson((await files.read(join(directory, file))) ?? '');
  const name = digString(document, 'name');
  if (!name || name !== basename(name) || name.startsWith('.') || OTHER_TOOLS_NETWORK.test(`${file} ${name}`))
    return undefined;
  const plugins = dig(document, 'plugins');
  return { name, plugins: Array.isArray(plugins) ? plugins : [document] };
}

function linksOf(plugin: unknown): string[] {
  const type = digString(plugin, 'type') ?? '';
  return type === 'bridge' ? [digString(plugin, 'bridge') ?? 'cni0'] : (LINKS_BY_PLUGIN[type] ?? []);
}

export async function podLinks(host: Host, configDirectory: string): Promise<string[]> {
  return [IPVS_LINK, ...((await podNetwork(host, configDirectory))?.plugins.flatMap(linksOf) ?? [])];
}

/** A bridge that still has a port after the pods are gone carries other traffic, such as the host's uplink. */
async function isOnlyForPods({ processes }: Host, link: string): Promise<boolean> {
  const { stdout } = await processes.query(['ip', '-o', 'link', 'show']);
  const lines = stdout.split('\n');
  const exists = lines.some((line) => /^\d+: ([^:@]+)/.exec(line)?.[1] === link);
  return exists && !lines.some((line) => line.includes(` master ${link} `));
}

/** Removes the pod network's links and IP leases. Its configuration belongs to the operator, and is kept. */
export async function removePodNetwork(host: Host, configDirectory: string): Promise<boolean> {
  const network = await podNetwork(host, configDirectory);
  let changed = false;
  for (const link of await podLinks(host, configDirectory)) {
    // Its addresses are how a later run finds the virtual servers.
    if (link === IPVS_LINK && !(await host.processes.find('ipvsadm'))) continue;
    if (!(await isOnlyForPods(host, link))) continue;
    await host.processes.change(['ip', 'link', 'delete', link]);
    changed = true;
  }
  if (!network) return changed;
  const results = (await host.files.list(`${CNI_STATE_DIR}/results`)).filter((name) =>
    name.startsWith(`${network.name}-`),
  );
  const isFlannel = network.plugins.some((plugin) => digString(plugin, 'type') === 'flannel');
  const state = [
    `networks/${network.name}`,
    ...results.map((name) => `results/${name}`),
    ...(isFlannel ? ['flannel'] : []),
  ];
  for (const path of state) changed = (await host.files.remove(`${CNI_STATE_DIR}/${path}`)) || changed;
  return changed;
}

/** nodeboot's bridge has the range of this Node, so it goes with the node. */
export async function removeOwnBridge(host: Host, configDirectory: string): Promise<boolean> {
  const path = join(configDirectory, BRIDGE_CONFIG_NAME);
  if (!(await host.files.exists(path))) return false;
  if ((await podNetwork(host, configDirectory))?.name === BRIDGE_NETWORK) await removePodNetwork(host, configDirectory);
  await host.files.remove(`${CNI_STATE_DIR}/networks/${BRIDGE_NETWORK}`);
  return host.files.remove(path);
}
