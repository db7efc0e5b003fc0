import { describeDuration } from '../model/duration.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import type { Paint } from './paint.ts';

/** The status of a group is the first of these that any of its phases has. */
const PRECEDENCE = ['failed', 'aborted', 'pending', 'changed', 'unchanged', 'skipped'] as const;

export function groupOf(path: string): string {
  return path.replace(/\/.*/, '');
}

export function pendingResult(name: string): PhaseResult {
  return { name, status: 'pending', startMs: 0, ms: 0 };
}

/** Combines the results of a group's phases. */
export function summarise(name: string, results: PhaseResult[]): PhaseResult {
  const status = PRECEDENCE.find((wanted) => results.some((result) => result.status === wanted)) ?? 'pending';
  const deciding = results.filter((result) => result.status === status);
  const notes = new Set(deciding.flatMap(({ note }) => note ?? []));
  const startMs = Math.min(...deciding.map((result) => result.startMs));
  const ms = Math.max(...deciding.map((result) => result.startMs + result.ms)) - startMs;
  const shownName = status === 'failed' && results.length > 1 ? (deciding[0]?.name ?? name) : name;
  return { name: shownName, status, note: [...notes].join('; ') || undefined, startMs, ms };
}

export function phaseLine({ name, status, note, ms }: PhaseResult, showsAsDone: boolean, paint: Paint): string {
  if (status === 'failed') return `${paint('red', '✖')} ${name}, after ${describeDuration(ms)}`;
  const remarks = [status === 'changed' || showsAsDone ? '' : status, note].filter(Boolean);
  return `${paint('green', '✔')} ${name}${remarks.length > 0 ? paint('dim', ` (${remarks.join(': ')})`) : ''}`;
}

/** The results in declared order, with each group's own before those of its phases. */
export function withGroups(results: PhaseResult[]): PhaseResult[] {
  const around = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
  const within = (group: string): PhaseResult[] => results.filter(({ name }) => name.startsWith(`${group}/`));
  return results.flatMap((result) => [
    ...around(result.name)
      .filter((group) => within(group)[0] === result)
      .map((name) => ({ ...summarise(name, within(name)), name })),
    result,
  ]);
}

/** Each phase as a bar on one time axis. */
export function waterfall(results: PhaseResult[], columns: number): string {
  const ran = results.filter(({ status }) => status !== 'skipped' && status !== 'pending');
  const totalMs = Math.max(1, ...ran.map(({ startMs, ms }) => startMs + ms));
  const nameWidth = Math.max(0, ...ran.map(({ name }) => name.length));
  const width = Math.max(10, columns - nameWidth - 12);
  const cells = (ms: number): number => Math.round((ms / totalMs) * width);
  const rows = ran.map(({ name, startMs, ms }) => {
    const bar =
      ' '.repeat(Math.min(cells(startMs), width - 1)) + ('█'.repeat(cells(startMs + ms) - cells(startMs)) || '▏');
    return `${name.padEnd(nameWidth)} ${bar.padEnd(width)} ${(ms / 1000).toFixed(2).padStart(6)} s`;
  });
  return [...rows, `${' '.repeat(nameWidth)} 0${describeDuration(totalMs).padStart(width - 1)}`].join('\n');
}
