import type { Host } from '../../host/host.ts';

/** kube-proxy's and the kubelet's. kube-router's chains and sets also begin with KUBE-, and are not Kubernetes' own. */
const OWN_CHAIN = /^KUBE-(?!ROUTER-|POD-FW-|NWPLCY-)/;
const OWN_SET = /^KUBE-(?!SRC-|DST-)\S+$/gm;
export const IPTABLES = ['iptables', 'ip6tables'].flatMap((name) => [name, `${name}-legacy`, `${name}-nft`]);

/** The input for `iptables-restore --noflush` that takes Kubernetes' chains, and the jumps to them, out of a dump. */
export function removalScript(dump: string): string {
  const tables = [...dump.matchAll(/^\*(\S+)\n([\s\S]*?)^COMMIT$/gm)];
  const scripts = tables.flatMap(([, table, body = '']) => {
    const chains = [...body.matchAll(/^:(\S+)/gm)]
      .map(([, chain = '']) => chain)
      .filter((chain) => OWN_CHAIN.test(chain));
    const jumps = [...body.matchAll(/^-A ((\S+) (?:.* )?-[jg] (\S+))$/gm)]
      .filter(([, , from = '', to = '']) => !chains.includes(from) && chains.includes(to))
      .map(([, rule]) => `-D ${rule}`);
    if (chains.length === 0) return [];
    // Declaring a chain flushes it, and only an empty chain can be deleted.
    const flushes = chains.map((chain) => `:${chain} - [0:0]`);
    return [`*${table}`, ...flushes, ...jumps, ...chains.map((chain) => `-X ${chain}`), 'COMMIT', ''];
  });
  return scripts.join('\n');
}

async function removeIptablesChains({ processes }: Host): Promise<boolean> {
  let changed = false;
  // Sequential, since `iptables` is an alias of one of the other two.
  for (const program of IPTABLES) {
    const input = removalScript((await processes.query([`${program}-save`])).stdout);
    if (input) await processes.change([`${program}-restore`, '--noflush'], { input });
    changed ||= input !== '';
  }
  return changed;
}

/** Runs `remove` with each match of `pattern` in the output of `list`. */
async function removeEach({ processes }: Host, list: string[], pattern: RegExp, remove: string[]): Promise<boolean> {
  const names = (await processes.query(list)).stdout.match(pattern) ?? [];
  for (const name of names) await processes.change([...remove, ...name.split(' ')]);
  return names.length > 0;
}

/** kube-proxy binds each Service's address to its dummy link, so those virtual servers are its own. */
async function removeVirtualServers({ processes }: Host): Promise<boolean> {
  const link = await processes.query(['ip', '-o', 'addr', 'show', 'dev', 'kube-ipvs0']);
  const addresses = [...link.stdout.matchAll(/inet6? ([^/\s]+)/g)].map(([, address]) => address);
  const table = addresses.length > 0 ? (await processes.query(['ipvsadm', '--save', '-n'])).stdout : '';
  const own = [...table.matchAll(/^-A (\S+) (\[?([^\s\]]+)\]?:\d+)/gm)].filter(([, , , address]) =>
    addresses.includes(address),
  );
  for (const [, protocol = '', service = ''] of own) await processes.change(['ipvsadm', '-D', protocol, service]);
  return own.length > 0;
}

/** Covers all of kube-proxy's modes. A program that is not installed lists nothing; see `findNetworkLeft`. */
export async function removePacketRules(host: Host): Promise<boolean> {
  const changes = [
    await removeIptablesChains(host),
    await removeEach(host, ['nft', 'list', 'tables'], /(?<=^table )ip6? kube-proxy$/gm, ['nft', 'delete', 'table']),
    await removeEach(host, ['ipset', 'list', '-n'], OWN_SET, ['ipset', 'destroy']),
    await removeVirtualServers(host),
  ];
  return changes.includes(true);
}
