// Follows a new TCP connection from another host through the output of `iptables-save -t filter`.
import type { Evidence } from '../model/finding.ts';
import type { Host } from './host.ts';

/** The rule that stops it, or `open` if any rule may accept it. Undefined goes on in the calling chain. */
type Verdict = { stoppedBy: string } | 'open' | undefined;

/** Options that say nothing about which packets a rule is for. */
const NEUTRAL = / -m comment --comment ("(\\.|[^"])*"|\S+)| -m (tcp|multiport|conntrack|state)\b| -p tcp\b| -[jg] .*/g;

export function namesPort(rule: string, port: number): boolean {
  const ports = /dports? (\{[^}]*\}|\S+)/.exec(rule)?.[1] ?? '';
  return [...ports.matchAll(/(\d+)(?:[-:](\d+))?/g)].some(
    ([, low, high = low]) => Number(low) <= port && port <= Number(high),
  );
}

function matches(rule: string, port: number): 'yes' | 'no' | 'maybe' {
  const conditions = rule.replace(/^-A \S+/, '').replaceAll(NEUTRAL, '');
  if (conditions.includes(' ! ')) return 'maybe';
  const states = /--(?:ct)?state (\S+)/.exec(conditions)?.[1]?.split(',');
  const isOther = / -p | -i lo\b/.test(conditions) || (states !== undefined && !states.includes('NEW'));
  if (isOther || (/--dports? /.test(conditions) && !namesPort(conditions, port))) return 'no';
  return conditions.replaceAll(/ --(dports?|(ct)?state) \S+/g, '') === '' ? 'yes' : 'maybe';
}

function follow(rules: string[], chain: string, port: number): Verdict {
  for (const rule of rules.filter((line) => line.startsWith(`-A ${chain} `))) {
    const match = matches(rule, port);
    const target = / -[jg] (\S+)/.exec(rule.replace(/--comment "(\\.|[^"])*"/, ''))?.[1] ?? '';
    if (match === 'no') continue;
    if (target === 'ACCEPT' || (target === 'RETURN' && chain === 'INPUT')) return 'open';
    // After a rule that may return, no later one is certain to stop it.
    if (target === 'RETURN') return match === 'yes' ? undefined : 'open';
    const verdict = ['DROP', 'REJECT'].includes(target) ? { stoppedBy: rule } : follow(rules, target, port);
    if (verdict === 'open' || (verdict && match === 'yes')) return verdict;
  }
  const policy = rules.find((line) => line.startsWith(`:${chain} DROP`));
  return policy === undefined ? undefined : { stoppedBy: policy };
}

/** The rule or policy that stops such a connection wherever it comes from, if that is certain. */
export function closingRule(saved: string, port: number): string | undefined {
  const verdict = follow(saved.split('\n'), 'INPUT', port);
  return verdict === 'open' ? undefined : verdict?.stoppedBy;
}

export async function portClosedBy({ processes }: Host, port: number): Promise<Evidence | undefined> {
  const argv = ['iptables-save', '-t', 'filter'];
  const rule = closingRule((await processes.query(argv, { timeoutMs: 5000 })).stdout, port);
  return rule === undefined ? undefined : { source: argv.join(' '), lines: [rule] };
}
