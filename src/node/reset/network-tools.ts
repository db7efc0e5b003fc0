import type { Host } from '../../host/host.ts';
import { IPVS_LINK, podLinks } from './cni.ts';
import { IPTABLES } from './packet-rules.ts';

/** What `--cleanup-network` cannot remove on this host, each with the program that it lacks. */
export async function findNetworkLeft(host: Host, cniConfDir: string): Promise<string[]> {
  const { files, processes } = host;
  const lacks = async (...programs: string[]): Promise<boolean> =>
    (await Promise.all(programs.map((program) => processes.find(program)))).every((path) => path === undefined);
  const candidates = await podLinks(host, cniConfDir);
  const links = (await files.list('/sys/class/net')).filter((name) => candidates.includes(name));
  const usesIpvs = links.includes(IPVS_LINK);
  const left: [isLeft: boolean, program: string, what: string][] = [
    [await lacks(...IPTABLES.map((name) => `${name}-save`)), 'iptables-save', "any of Kubernetes' iptables chains"],
    [await lacks('nft'), 'nft', "kube-proxy's nftables tables, if it ran in that mode"],
    [await lacks('ipset'), 'ipset', "kube-proxy's IP sets, if it ran in IPVS mode"],
    [usesIpvs && (await lacks('ipvsadm')), 'ipvsadm', `kube-proxy's virtual servers, and ${IPVS_LINK}`],
    [links.length > 0 && (await lacks('ip')), 'ip', `the links ${links.join(', ')}`],
  ];
  return left.flatMap(([isLeft, program, what]) => (isLeft ? `${what}: this host has no ${program}` : []));
}
