import { stripVTControlCharacters } from 'node:util';
import type { WordedFinding } from '../model/finding.ts';
import { listNames } from '../model/names.ts';
import type { WordedRemedy } from '../model/remedy.ts';
import type { Paint } from './paint.ts';

const LEADS = { error: '', warning: 'Warning: ', info: 'Note: ' };
const LABEL_WIDTH = 8;

export function labelled(label: string, lines: string[], paint: Paint): string[] {
  return lines.map((line, index) => `  ${paint('bold', (index === 0 ? label : '').padEnd(LABEL_WIDTH))}${line}`);
}

function remedyLines(remedies: WordedRemedy[], purpose: WordedRemedy['purpose'], paint: Paint): string[] {
  const lines = remedies
    .filter((remedy) => remedy.purpose === purpose)
    .flatMap(({ text, commands }) => [...(text?.split('\n') ?? []), ...commands.map((line) => paint('cyan', line))]);
  return labelled(purpose === 'fix' ? 'Fix' : 'Look', lines, paint);
}

/** A terminal would break a long line within a word. */
function wrapWords(text: string, columns: number | undefined): string {
  return columns ? text.replace(new RegExp(`(\\S.{0,${columns - 1}})(?: +|$)`, 'g'), '$1\n').trimEnd() : text;
}

export interface Layout {
  paint: Paint;
  /** Only a terminal has a width. In a log a cause stays on one line. */
  columns?: number;
}

export function findingText(
  finding: WordedFinding,
  { paint, columns }: Layout,
  lead = LEADS[finding.severity],
): string {
  const { id, severity, cause, evidence, remedies, check, hosts } = finding;
  const tag = check && severity !== 'info' ? `[${id}, check ${check}]` : `[${id}]`;
  const where = hosts ? `${listNames(hosts)}: ` : '';
  const words = wrapWords(`${lead}${where}${cause}   ${tag}`, columns).slice(lead.length, -tag.length);
  const start =
    severity === 'error' ? paint('red', lead + words) : paint(severity === 'info' ? 'dim' : 'yellow', lead) + words;
  const headline = start + paint('dim', tag);
  const quoted = evidence.map(({ source, lines }) => [
    `  ${source}`,
    // A log is untrusted, so its escape sequences must not reach the terminal.
    ...lines.map((line) => `  ${paint('dim', '│')} ${stripVTControlCharacters(line)}`),
  ]);
  const help = [...remedyLines(remedies, 'fix', paint), ...remedyLines(remedies, 'look', paint)];
  const blocks = [[headline], ...quoted, help].filter((block) => block.length > 0);
  return blocks.map((block) => block.join('\n')).join(severity === 'error' ? '\n\n' : '\n');
}
