import type { Row, Spread } from './measures.ts';
import type { StartUp } from './start-up.ts';

export function comparisonTable(rows: Row[]): string {
  return markdownTable([
    ['Measure', 'nodeboot (worst)', 'kubeadm (worst)', 'Ratio'],
    ...rows.map(({ title, unit, nodeboot, kubeadm, ratio }) => {
      const digits = unit === 's' ? 1 : 0;
      const cell = (spread?: Spread): string =>
        spread ? `${spread.median.toFixed(digits)} ${unit} (${spread.worst.toFixed(digits)})` : '';
      return [title, cell(nodeboot), cell(kubeadm), ratio?.toFixed(2) ?? ''];
    }),
  ]);
}

export function startUpTable(rows: StartUp[]): string {
  return markdownTable([
    ['Command', 'Median', 'Ratio'],
    ...rows.map(({ command, ms, ratio }) => [`\`${command}\``, `${ms.toFixed(0)} ms`, ratio.toFixed(1)]),
  ]);
}

/** Bars for the medians and a tick for each run, of the measures that are compared with kubeadm. Each has its own scale. */
export function chart(rows: Row[], caption: string): string {
  const compared = rows.flatMap(({ title, nodeboot, kubeadm, charted }) =>
    kubeadm && charted ? [{ title, nodeboot, kubeadm }] : [],
  );
  const [width, left, right, groupHeight] = [720, 90, 70, 80];
  const height = compared.length * groupHeight + 44;

  const bar = (tool: string, { median, worst, values }: Spread, y: number, longest: number): string[] => {
    const length = (seconds: number): number => Math.round((seconds / longest) * (width - left - right));
    return [
      `<text x="${left - 8}" y="${y + 14}" text-anchor="end">${tool}</text>`,
      `<rect x="${left}" y="${y}" width="${length(median)}" height="18" rx="2" fill="${tool === 'nodeboot' ? '#4c8df6' : '#c3c9d0'}"/>`,
      ...values.map((value) => `<path d="M${left + length(value)} ${y + 5}v8" stroke="#1f2328"/>`),
      `<text x="${left + length(worst) + 8}" y="${y + 14}">${median.toFixed(1)} s</text>`,
    ];
  };
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...compared.flatMap(({ title, nodeboot, kubeadm }, index) => {
      const y = index * groupHeight + 26;
      const longest = Math.max(nodeboot.worst, kubeadm.worst);
      return [
        `<text x="16" y="${y}" font-weight="bold">${title}</text>`,
        ...bar('nodeboot', nodeboot, y + 9, longest),
        ...bar('kubeadm', kubeadm, y + 31, longest),
      ];
    }),
    `<text x="16" y="${height - 14}" font-size="11" fill="#59636e">${caption}</text>`,
    '</svg>\n',
  ].join('\n');
}

function markdownTable([header = [], ...body]: string[][]): string {
  const widths = header.map((_, column) => Math.max(...[header, ...body].map((row) => row[column]?.length ?? 0)));
  return [header, widths.map((width) => '-'.repeat(width)), ...body]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}
