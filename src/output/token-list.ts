import { hasExpired, type StoredToken } from '../kube/tokens.ts';
import { table } from '../model/table.ts';

const UNITS = { y: 365 * 86_400, d: 86_400, h: 3600, m: 60, s: 1 };

/** With kubeadm's fields. */
export function tokenDocument({ token, description, expires, usages, groups }: StoredToken): object {
  const lists = { usages: usages.length > 0 ? usages : undefined, groups: groups.length > 0 ? groups : undefined };
  const type = { kind: 'BootstrapToken', apiVersion: 'output.kubeadm.k8s.io/v1alpha3' };
  return { ...type, token, description, expires, ...lists };
}

function timeLeft(token: StoredToken, now: number): string {
  if (token.expires === undefined) return '<forever>';
  if (hasExpired(token, now)) return '<invalid>';
  const seconds = (Date.parse(token.expires) - now) / 1000;
  const [unit, length] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

export function tokenTable(tokens: StoredToken[], now: number): string {
  const cell = (text: string | undefined): string => text?.replace(/\p{Cc}/gu, ' ') || '<none>';
  const rows = tokens.map((token) => [
    token.token,
    timeLeft(token, now),
    ...[token.expires ?? '<never>', token.usages.join(','), token.description, token.groups.join(',')].map(cell),
  ]);
  // As in kubeadm, which scripts rely on, no tokens means no output.
  return rows.length === 0
    ? ''
    : table([['TOKEN', 'TTL', 'EXPIRES', 'USAGES', 'DESCRIPTION', 'EXTRA GROUPS'], ...rows]);
}
