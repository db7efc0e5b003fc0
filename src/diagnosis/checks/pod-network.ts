// Whether the pod network that was asked for can work on this host.
import { basename, join } from 'node:path';
import type { Host } from '../../host/host.ts';
import { rangesOf, type AddOn, type AddOnRange } from '../../model/add-on.ts';
import { parseSubnets, type Cidr } from '../../model/addresses.ts';
import { podNetworkOf } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { BRIDGE_CONFIG_NAME, CNI_CONF_DIR } from '../../model/paths.ts';
import { PROGRAM_FILES } from '../../model/programs.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { installRemedy, packageRemedy } from './packages.ts';
import { cniConfigFiles } from './programs.ts';

export interface CniConfigs {
  /** Where the bridge's file is, or would be. */
  bridge: string;
  hasBridge: boolean;
  /** The first of the others, if the runtime would prefer it to the bridge's. */
  other?: string;
}

export async function readCniConfigs(host: Host, directory = CNI_CONF_DIR): Promise<CniConfigs> {
  const [bridge, files] = [join(directory, BRIDGE_CONFIG_NAME), await cniConfigFiles(host, directory)];
  return {
    bridge,
    hasBridge: files.includes(bridge),
    other: files.find((path) => basename(path) < BRIDGE_CONFIG_NAME),
  };
}

function contains(outer: Cidr, inner: Cidr): boolean {
  return outer.family === inner.family && outer.first <= inner.first && inner.last <= outer.last;
}

function checkRanges(podSubnet: string | undefined, addOn: AddOn | undefined): Finding[] {
  const subnets = parseSubnets(podSubnet);
  const fits = ({ cidr, rule }: AddOnRange): boolean => {
    const own = subnets.find(({ family }) => family === cidr.family);
    // Calico hands out addresses by itself, so it needs no range from the cluster.
    return rule === 'contains' ? !!own && contains(cidr, own) : !own || contains(own, cidr);
  };
  return (addOn ? rangesOf(addOn) : []).flatMap((range) => {
    if (fits(range)) return [];
    const { cidr, field, where } = range;
    const cause = `The pod network expects the pod range ${cidr.text}, but the cluster's is ${podSubnet ?? 'not set'}.`;
    const fix = podSubnet ? `Set ${field} to ${podSubnet} in the manifest, or` : 'Set a pod range:';
    const remedies = [advice(`${fix} give a new cluster the podSubnet ${cidr.text}.`)];
    return errorFinding('pod-network-range', cause, {
      evidence: [{ source: where, lines: [`${field}: ${cidr.text}`] }],
      remedies,
    });
  });
}

async function checkBridge({ host, cluster, runtime }: ClusterCheckContext, { other }: CniConfigs): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (!cluster.cluster.networking.podSubnet) {
    const remedies = [advice('Set networking.podSubnet in the ClusterConfiguration.')];
    findings.push(
      errorFinding('pod-network-range', 'The bridge network needs a pod range, and the cluster has none.', {
        remedies,
      }),
    );
  }
  if (other) {
    const remedies = [
      command('If it is not in use:', 'mv', other, `${other}.unused`),
      advice('Or leave out --pod-network, to use that one.'),
    ];
    findings.push(
      errorFinding('pod-network-conflict', `The runtime would use ${other}, and not the bridge network.`, { remedies }),
    );
  }
  if (!(await host.processes.find('iptables')) && !(await host.processes.find('nft'))) {
    const cause = 'The bridge network needs iptables, to let pods reach other networks.';
    findings.push(errorFinding('program-missing', cause, { remedies: [await packageRemedy(host, 'iptables')] }));
  }
  const { cniBinDirs } = (await runtime()).status?.settings ?? {};
  const present = (await Promise.all((cniBinDirs ?? []).map((directory) => host.files.list(directory)))).flat();
  const missing = PROGRAM_FILES['cni-plugins'].filter((plugin) => !present.includes(plugin));
  if (cniBinDirs && missing.length > 0) {
    const cause = `The bridge network needs the CNI plugins ${missing.join(', ')}, which are not in ${cniBinDirs.join(' or ')}.`;
    findings.push(errorFinding('cni-plugin-missing', cause, { remedies: [await installRemedy(host, 'cni-plugins')] }));
  }
  return findings;
}

export async function checkPodNetwork(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster, addOn, resuming, runtime } = context;
  const configs = await readCniConfigs(host, (await runtime()).status?.settings.cniConfDir);
  const podNetwork = podNetworkOf(cluster);
  if (podNetwork === 'bridge' && context.command !== 'join') return checkBridge(context, configs);
  const findings = checkRanges(cluster.cluster.networking.podSubnet, addOn);
  if (!configs.hasBridge || configs.other || (resuming && podNetwork)) return findings;
  const cause = `${configs.bridge} is left from a bridge network, and would give this node's pods addresses that other nodes cannot reach.`;
  return [
    ...findings,
    errorFinding('pod-network-conflict', cause, { remedies: [command('Remove it.', 'rm', configs.bridge)] }),
  ];
}
