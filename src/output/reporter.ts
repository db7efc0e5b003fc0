import type { InitSystem } from '../init-systems/contract.ts';
import type { Finding, WordedFinding } from '../model/finding.ts';
import { maskSecrets, redact } from '../model/secrets.ts';
import type { PhaseResult, PublicEvent, RunEvent } from '../pipeline/events.ts';
import { findingText, labelled, type Layout } from './finding-text.ts';
import { pendingResult } from './phase-lines.ts';
import { Progress } from './progress.ts';
import type { Screen } from './screen.ts';

export interface ReporterOptions extends Layout {
  screen: Screen;
  verbose: boolean;
  onPublicEvent?: (event: PublicEvent) => void;
  /** Called only when there is a remedy to print, so that most commands never detect the init system. */
  wording(this: void): Promise<Pick<InitSystem, 'word'>>;
}

/** Listens to a run: shows it on standard error, and keeps what `--json` reports. */
export class Reporter {
  readonly findings: WordedFinding[] = [];
  readonly #phases = new Map<string, PhaseResult>();
  readonly #options: ReporterOptions;
  readonly #progress: Progress;
  readonly #shown = new Set<string>();
  /** By phase. A wait repeats its progress at each poll. */
  readonly #lastProgress = new Map<string | undefined, string>();
  /** Wording a finding takes a moment, and later events must not overtake it. */
  #queue: Promise<void> = Promise.resolve();

  constructor(options: ReporterOptions) {
    this.#options = options;
    this.#progress = new Progress(options.screen, options.paint, options);
  }

  get phases(): PhaseResult[] {
    return [...this.#phases.values()];
  }

  onEvent(event: RunEvent): void {
    if (event.type === 'ended') this.#phases.set(event.result.name, maskSecrets(event.result));
    if (event.type === 'planned') for (const name of event.phases) this.#phases.set(name, pendingResult(name));
    this.#queue = this.#queue.then(() => this.#show(event));
  }

  /** A line of text among the phases. */
  say(text: string): void {
    this.#queue = this.#queue.then(() => this.#options.screen.line(redact(text)));
  }

  /** Prints what is queued and removes the spinner, as before a prompt or a result. */
  async flush(): Promise<void> {
    await this.#queue;
    this.#progress.close();
  }

  async showFailure(findings: Finding[], resume?: string): Promise<void> {
    const { screen, paint } = this.#options;
    await this.flush();
    for (const finding of findings) {
      screen.line(`\n${findingText(await this.#record(finding), this.#options)}`);
    }
    if (!resume) return;
    const gap = this.findings.at(-1)?.remedies.length ? [] : [''];
    screen.line([...gap, ...labelled('Resume', [paint('cyan', redact(resume))], paint)].join('\n'));
  }

  async #show(event: RunEvent): Promise<void> {
    const { screen, paint, verbose, onPublicEvent } = this.#options;
    if (event.type === 'effect') {
      if (verbose) screen.line(paint('dim', `  ${redact(event.effect.summary)}`));
    } else if (event.type === 'finding') {
      if (!this.#isNew(JSON.stringify(event.finding))) return;
      screen.line(findingText(await this.#record(event.finding), this.#options));
    } else if (event.type === 'waiting') {
      const [firstSentence] = event.reason.cause.replace(/\d+/g, '').split(/\.(?: |$)/);
      if (!this.#isNew(`waiting ${event.reason.id} ${firstSentence}`)) return;
      const finding = await this.#word(event.reason);
      onPublicEvent?.({ type: 'waiting', finding });
      screen.line(findingText(finding, this.#options, 'Still waiting: '));
    } else {
      this.#progress.onEvent(event);
      if (onPublicEvent) this.#publish(event, onPublicEvent);
    }
  }

  #publish(event: RunEvent, send: (event: PublicEvent) => void): void {
    if (event.type === 'planned') send({ type: 'planned', phases: event.phases });
    else if (event.type === 'started') send(event);
    else if (event.type === 'ended') {
      const { name: phase, status, note, ms } = event.result;
      send({ type: 'ended', phase, status, note: note && redact(note), ms });
    } else if (event.type === 'progress' && this.#lastProgress.get(event.phase) !== event.text) {
      this.#lastProgress.set(event.phase, event.text);
      send({ ...event, text: redact(event.text) });
    }
  }

  async #record(finding: Finding): Promise<WordedFinding> {
    const worded = await this.#word(finding);
    this.findings.push(worded);
    this.#options.onPublicEvent?.({ type: 'finding', finding: worded });
    return worded;
  }

  #isNew(key: string): boolean {
    return !this.#shown.has(key) && !!this.#shown.add(key);
  }

  async #word(finding: Finding): Promise<WordedFinding> {
    if (finding.remedies.length === 0) return maskSecrets({ ...finding, remedies: [] });
    const init = await this.#options.wording();
    return maskSecrets({ ...finding, remedies: finding.remedies.map((remedy) => init.word(remedy)) });
  }
}
