// `npm run picture`: docs/failure.svg, from a real run on a terminal of a test host.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { buildIfStale } from '../test/lab/build.ts';
import { writeClusterConfig } from '../test/lab/cluster.ts';
import { Lab } from '../test/lab/lab.ts';
import { checkout } from '../test/lab/machine.ts';

const COMMAND = 'nodeboot init --config cluster.yaml';
const COLUMNS = 112;
const [CELL_WIDTH, LINE_HEIGHT, MARGIN] = [8.43, 19, 18];
const PLAIN = '#e6edf3';
/** By the terminal's own codes. Any other code ends a style. */
const COLOURS: Record<string, string> = {
  1: '#ffffff',
  2: '#8b949e',
  31: '#ff7b72',
  32: '#56d364',
  33: '#e3b341',
  36: '#79c0ff',
};
const ESCAPE = '\u001b';

type Cell = { character: string; colour: string };

async function record(): Promise<string> {
  await buildIfStale();
  const lab = await Lab.create();
  try {
    const host = await lab.host('cp1', { init: 'openrc' });
    await writeClusterConfig(host, {
      init: { nodeRegistration: { kubeletExtraArgs: [{ name: 'network-plugin', value: 'cni' }] } },
    });
    return (await host.run(['env', 'TERM=xterm', 'script', '-qc', `stty cols ${COLUMNS}; ${COMMAND}`, '/dev/null']))
      .stdout;
  } finally {
    await lab.destroy();
  }
}

/** What stays of a line: the spinner erases itself before each one. */
function cellsOf(line: string): Cell[] {
  const visible = line.split(`${ESCAPE}[0K`).at(-1) ?? '';
  return visible.split(ESCAPE).flatMap((part, index) => {
    const colour = COLOURS[/^\[(\d+)m/.exec(part)?.[1] ?? ''] ?? PLAIN;
    return Array.from(stripVTControlCharacters(index > 0 ? ESCAPE + part : part), (character) => ({
      character,
      colour,
    }));
  });
}

function wrapped(cells: Cell[]): Cell[][] {
  return cells.length <= COLUMNS ? [cells] : [cells.slice(0, COLUMNS), ...wrapped(cells.slice(COLUMNS))];
}

function rowElement(cells: Cell[], row: number): string {
  const escaped = (character: string): string => ({ '&': '&amp;', '<': '&lt;', ' ': '\u00a0' })[character] ?? character;
  const text = cells.map(
    ({ character, colour }, index) =>
      (colour === cells[index - 1]?.colour ? '' : `</tspan><tspan fill="${colour}">`) + escaped(character),
  );
  return `<text x="${MARGIN}" y="${MARGIN + (row + 0.75) * LINE_HEIGHT}"><tspan>${text.join('')}</tspan></text>`;
}

const rows = `# ${COMMAND}\n${await record()}`.trimEnd().split(/\r*\n/).map(cellsOf).flatMap(wrapped);
const [width, height] = [Math.ceil(COLUMNS * CELL_WIDTH) + 2 * MARGIN, rows.length * LINE_HEIGHT + 2 * MARGIN];
const picture = [
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="DejaVu Sans Mono, Menlo, monospace" font-size="14">`,
  `<rect width="${width}" height="${height}" rx="8" fill="#0d1117"/>`,
  ...rows.map(rowElement),
  '</svg>\n',
];
writeFileSync(join(checkout, 'docs/failure.svg'), picture.join('\n'));
