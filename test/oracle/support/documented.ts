import { readFileSync } from 'node:fs';

/** The cells of the table under a heading of docs/kubeadm-differences.md, a row at a time. */
export function documented(heading: string): string[][] {
  const page = readFileSync(new URL('../../../docs/kubeadm-differences.md', import.meta.url), 'utf8');
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const rows = section.split('\n').filter((line) => line.startsWith('|'));
  return rows.slice(2).map((row) =>
    row
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
}
