import { createInterface } from 'node:readline/promises';
import type { Context, Observer } from '../../src/host/context.ts';
import type { Host } from '../../src/host/host.ts';
import type { Preview, PreviewHost } from '../../src/host/preview-host.ts';
import { createRealHost } from '../../src/host/real-host.ts';
import type { InitSystem } from '../../src/init-systems/contract.ts';
import { refused } from '../../src/model/failure.ts';
import { MAINTAIN_PATIENCE_MS } from '../../src/model/lease-holder.ts';
import { JOURNAL_FILE, LOCK_FILE, PREVIOUS_FILES_DIR, STATE_DIR } from '../../src/model/paths.ts';
import { advice } from '../../src/model/remedy.ts';
import { painterFor } from '../../src/output/paint.ts';
import { Reporter, type ReporterOptions } from '../../src/output/reporter.ts';
import type { Screen } from '../../src/output/screen.ts';
import type { PhaseResult, RunEvent } from '../../src/pipeline/events.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import type { Selection } from '../../src/pipeline/plan.ts';
import { observerOf, runWorkflow } from '../../src/pipeline/runner.ts';
import { isRunByMaintain } from '../../src/state/running-command.ts';
import type { Session } from '../../src/state/session.ts';
import { withProgram } from './called-as.ts';

/** Tasks that a playbook delegates to one host start at once, and each takes about a second. */
const LOCK_WAIT_MS = 15_000;

/** The values of the shared flags. */
export interface Choices {
  yes?: boolean;
  serial?: boolean;
  initSystem?: string;
}

async function openInit(host: Host, name?: string): Promise<InitSystem> {
  return (await import('../../src/init-systems/detect.ts')).openInitSystem(host, name);
}

/** A session on this process's own host, terminal and signals. */
export class TerminalSession implements Session {
  host: Host;
  choices: Choices = {};
  resumable = false;
  readonly reporter: Reporter;
  readonly progress: Observer['progress'];
  readonly report: Observer['report'];
  readonly waiting: Observer['waiting'];
  readonly #stopper = new AbortController();
  readonly #concealed: string[] = [];
  #previewHost?: PreviewHost;
  #init?: Promise<InitSystem>;

  constructor(screen: Screen, options: Pick<ReporterOptions, 'verbose' | 'onPublicEvent'>) {
    const emit = (event: RunEvent): void => this.reporter.onEvent(event);
    // Uses a new host, since a stopped run's host refuses every call and a wrong --init-system must be reported.
    let detected: Promise<InitSystem> | undefined;
    const detect = (): Promise<InitSystem> => (detected ??= openInit(createRealHost()));
    const wording = async (): Promise<Pick<InitSystem, 'word'>> => {
      const init = await (this.#init?.catch(detect) ?? detect());
      return { word: (remedy) => withProgram(init.word(remedy)) };
    };
    const layout = { paint: painterFor(process.stderr, process.env), columns: process.stderr.columns };
    this.reporter = new Reporter({ screen, ...layout, ...options, wording });
    this.host = createRealHost({
      signal: this.#stopper.signal,
      onEffect: (effect) => emit({ type: 'effect', effect }),
    });
    ({ progress: this.progress, report: this.report, waiting: this.waiting } = observerOf(emit));
  }

  get phases(): PhaseResult[] {
    return this.reporter.phases;
  }

  /** Switches to a dry run. Call it before any change, and before `initSystem`. */
  async startPreview(): Promise<void> {
    const { createPreviewHost } = await import('../../src/host/preview-host.ts');
    const { realDisk } = await import('../../src/host/real/disk.ts');
    this.host = this.#previewHost ??= createPreviewHost(this.host, realDisk);
  }

  async preview(): Promise<Preview | undefined> {
    // These are nodeboot's own bookkeeping, and hold secrets.
    const isShown = (path: string): boolean =>
      path !== STATE_DIR && path !== JOURNAL_FILE && !path.startsWith(PREVIOUS_FILES_DIR);
    const preview = await this.#previewHost?.preview(isShown);
    // Matched by suffix, so that backup copies are concealed too.
    const isConcealed = (path: string): boolean => this.#concealed.some((other) => path.endsWith(other));
    const files = preview?.files.map((file) => (isConcealed(file.path) ? { ...file, diff: undefined } : file));
    return preview && files && { ...preview, files };
  }

  conceal(paths: string[]): void {
    this.#concealed.push(...paths);
  }

  stop(): void {
    this.#stopper.abort();
  }

  initSystem(recorded?: string): Promise<InitSystem> {
    return (this.#init ??= openInit(this.host, this.choices.initSystem ?? recorded));
  }

  async lock(): Promise<void> {
    const { clock } = this.host;
    let since = clock.elapsed();
    const startedAt = since;
    for (let attempt = 0; ; attempt++) {
      const lock = await this.host.lock(LOCK_FILE);
      if (lock.taken) return;
      const isRoutine = await isRunByMaintain(this.host, lock.holder);
      const who = isRoutine ? '`nodeboot maintain`' : 'Another nodeboot';
      const cause = `${who} is running on this host, as process ${lock.holder ?? 'unknown'}.`;
      if (isRoutine && clock.elapsed() - startedAt < MAINTAIN_PATIENCE_MS) since = clock.elapsed();
      if (clock.elapsed() - since > LOCK_WAIT_MS) throw refused('already-running', cause);
      if (attempt === 0) this.say(`${cause} Waiting ${isRoutine ? '' : `up to ${LOCK_WAIT_MS / 1000} s `}for it.`);
      await clock.sleep(200);
    }
  }

  async confirm(question: string): Promise<void> {
    if (this.choices.yes || this.host.isPreview) return;
    if (!process.stdin.isTTY) {
      throw refused('confirmation-needed', `${question}\nThere is no terminal to ask for confirmation.`, {
        remedies: [advice('Add --yes to confirm.')],
      });
    }
    await this.reporter.flush();
    // `terminal: false` keeps Ctrl-C a signal.
    const lines = createInterface({ input: process.stdin, terminal: false });
    process.stderr.write(`${question} [y/N] `);
    const answer = await lines[Symbol.asyncIterator]().next();
    lines.close();
    if (!/^y(es)?$/i.test(String(answer.value).trim())) throw refused('confirmation-needed', 'Nothing was done.');
  }

  say(text: string): void {
    this.reporter.say(text);
  }

  offerResume(): void {
    this.resumable = !this.host.isPreview;
  }

  run<C extends Context>(
    workflow: Workflow<C>,
    context: C,
    selection?: Selection,
    onEnded?: (result: PhaseResult) => void,
  ): Promise<void> {
    const emit = (event: RunEvent): void => {
      this.reporter.onEvent(event);
      if (event.type === 'ended') onEnded?.(event.result);
    };
    const controls = { host: this.host, emit, stop: (): void => this.stop() };
    return runWorkflow(workflow, context, controls, { serial: this.choices.serial, ...selection });
  }
}
