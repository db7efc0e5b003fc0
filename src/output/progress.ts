import { redact } from '../model/secrets.ts';
import type { PhaseResult, RunEvent } from '../pipeline/events.ts';
import type { Paint } from './paint.ts';
import { groupOf, pendingResult, phaseLine, summarise } from './phase-lines.ts';
import type { Screen } from './screen.ts';

/** More would not fit a terminal. */
const MOST_HOST_LINES = 20;

/** Shows phases in their declared order, however they overlap, and below them what is being waited for. */
export class Progress {
  readonly #screen: Screen;
  readonly #paint: Paint;
  /** What shares a line: a whole group, or with `-v` each phase on its own. */
  readonly #lineOf: (path: string) => string;
  #unprinted: string[] = [];
  #shownAsDone: string[] = [];
  #areHosts = false;
  readonly #results = new Map<string, PhaseResult>();
  /** Names by reason. They share a line at the end, since a worker or a rerun skips most of the tree. */
  readonly #skipped = new Map<string, string[]>();
  readonly #running = new Map<string, string | undefined>();

  constructor(screen: Screen, paint: Paint, { verbose }: { verbose: boolean }) {
    this.#screen = screen;
    this.#paint = paint;
    this.#lineOf = verbose ? (path): string => path : groupOf;
  }

  onEvent(event: RunEvent): void {
    if (event.type === 'planned') {
      this.#unprinted = event.phases;
      this.#shownAsDone = event.shownAsDone;
      this.#areHosts = event.areHosts === true;
      this.#results.clear();
      this.#running.clear();
    } else if (event.type === 'started') {
      this.#running.set(event.phase, undefined);
    } else if (event.type === 'progress') {
      if (event.phase === undefined || this.#running.has(event.phase)) this.#running.set(event.phase ?? '', event.text);
    } else if (event.type === 'ended') {
      this.#running.delete(event.result.name);
      this.#running.delete('');
      this.#results.set(event.result.name, event.result);
      this.#printFinished();
    }
    this.#screen.status(this.#status());
  }

  /** Prints what was held back behind a phase that never finished, with the failure last. */
  close(): void {
    this.#running.clear();
    this.#screen.status(undefined);
    const lines = [...new Set(this.#unprinted.map(this.#lineOf))].map((name) => this.#resultOf(name));
    const finished = lines.filter(({ status }) => status === 'changed' || status === 'unchanged');
    for (const result of finished) this.#print(result);
    for (const [reason, names] of this.#skipped)
      this.#screen.line(this.#paint('dim', `– ${names.join(', ')} (skipped: ${reason})`));
    for (const result of lines.filter(({ status }) => status === 'failed')) this.#print(result);
    this.#skipped.clear();
    this.#unprinted = [];
  }

  #printFinished(): void {
    for (let [path] = this.#unprinted; path !== undefined; [path] = this.#unprinted) {
      const name = this.#lineOf(path);
      const result = this.#resultOf(name);
      if (['pending', 'aborted', 'failed'].includes(result.status)) return;
      this.#print(result);
      this.#unprinted = this.#unprinted.filter((other) => this.#lineOf(other) !== name);
    }
  }

  #resultOf(name: string): PhaseResult {
    const paths = this.#unprinted.filter((path) => this.#lineOf(path) === name);
    const results = paths.map((path) => this.#results.get(path) ?? pendingResult(path));
    return summarise(name, results);
  }

  #print(result: PhaseResult): void {
    const { name, status, note = '' } = result;
    if (status === 'skipped') this.#skipped.set(note, [...(this.#skipped.get(note) ?? []), name]);
    else this.#screen.line(redact(phaseLine(result, this.#shownAsDone.includes(name), this.#paint)));
  }

  #hostLines(): string | undefined {
    const lines: string[] = [];
    for (const [path, text] of this.#running) {
      if (lines.length === MOST_HOST_LINES) return `${lines.join('\n')}\nand ${this.#running.size - lines.length} more`;
      lines.push(redact([groupOf(path), text].filter(Boolean).join(': ')));
    }
    return lines.join('\n') || undefined;
  }

  #status(): string | undefined {
    if (this.#areHosts) return this.#hostLines();
    const detailed = [...this.#running].find(([, text]) => text !== undefined);
    if (detailed) return redact([groupOf(detailed[0]), detailed[1]].filter(Boolean).join(': '));
    return [...new Set([...this.#running.keys()].map(groupOf))].join(', ') || undefined;
  }
}
