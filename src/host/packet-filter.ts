import type { Evidence } from '../model/finding.ts';
import type { Host } from './host.ts';
import { namesPort, portClosedBy } from './input-chain.ts';

export interface Traffic {
  port: number;
  /** The other side's. */
  address?: string;
  /** The netfilter hook that it passes, whose default policy also counts. */
  hook?: 'input' | 'output' | 'forward';
}

const MAX_RULES = 5;
/** nft names a rule's table and chain only in the lines that open them. */
const OF_KUBE_PROXY = /^table ip6? kube-proxy \{.*?^\}|^\tchain KUBE-.*?^\t\}/gms;

/** This host's packet rules that may drop or reject the traffic. kube-proxy's own rules do not count. */
export async function blockingRules(host: Host, { port, address, hook }: Traffic): Promise<Evidence[]> {
  for (const argv of [['nft', '-nn', 'list', 'ruleset'], ['iptables-save']]) {
    const { stdout } = await host.processes.query(argv, { timeoutMs: 5000 });
    const rules = stdout
      .replaceAll(OF_KUBE_PROXY, '')
      .split('\n')
      .filter((rule) => !rule.includes('KUBE-'));
    const drops = rules.filter((rule) => /\b(drop|reject)\b/i.test(rule));
    const named = drops.filter((rule) => namesPort(rule, port) || (address && rule.split(/[\s/]/).includes(address)));
    const isAllowed = rules.some((rule) => /\baccept\b/i.test(rule) && namesPort(rule, port));
    const policy = new RegExp(`hook ${hook} .*policy drop|^:${hook} drop`, 'i');
    const lines = named.length > 0 || isAllowed ? named : drops.filter((rule) => policy.test(rule));
    if (lines.length > 0)
      return [{ source: argv.join(' '), lines: lines.slice(0, MAX_RULES).map((line) => line.trim()) }];
  }
  const closed = hook === 'input' ? await portClosedBy(host, port) : undefined;
  return closed ? [closed] : [];
}
