import { hasExpired, type StoredToken } from '../kube/tokens.ts';
import { invalid } from '../model/failure.ts';
import { dig } from '../model/json.ts';
import { table } from '../model/table.ts';
import { formatDocument } from './format.ts';

type Printer = (tokens: StoredToken[], now: number) => string;

const UNITS = { y: 365 * 86_400, d: 86_400, h: 3600, m: 60, s: 1 };
/** A field, a quoted string, or plain text. */
const TEMPLATE_PART = /\{\.(\w+)\}|\{("(?:[^"\\]|\\[nt"\\])*")\}|([^{}]+)/g;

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

const printTable: Printer = (tokens, now) => {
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
};

/** The part of JSONPath that scripts use on a flat object. */
function templatePrinter(template: string): Printer {
  if (template.replace(TEMPLATE_PART, '') !== '') {
    throw invalid('usage', 'A jsonpath template may hold fields such as {.token}, and strings such as {"\\n"}.');
  }
  const fill = (document: object): string =>
    template.replace(TEMPLATE_PART, (text, field?: string, quoted?: string) => {
      const value = field ? (dig(document, field) ?? '') : quoted ? String(JSON.parse(quoted)) : text;
      return typeof value === 'string' ? value : JSON.stringify(value);
    });
  return (tokens) => tokens.map(tokenDocument).map(fill).join('');
}

/** Refuses an unknown format before the cluster is asked. */
export function tokenPrinter(format: string): Printer {
  if (format === 'text') return printTable;
  if (format === 'json' || format === 'yaml') {
    const separator = format === 'json' ? '\n' : '---\n';
    return (tokens) => tokens.map((token) => formatDocument(format, tokenDocument(token))).join(separator);
  }
  if (format.startsWith('jsonpath=')) return templatePrinter(format.slice('jsonpath='.length));
  throw invalid('usage', `--output takes text, json, yaml or jsonpath=TEMPLATE, not "${format}".`);
}
