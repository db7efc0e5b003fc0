import { Command, Errors, Flags } from '@oclif/core';
import { EXIT_STATUS, Failure, invalid } from '../../src/model/failure.ts';
import { errorFinding, infoFinding, isError } from '../../src/model/finding.ts';
import { maskSecrets } from '../../src/model/secrets.ts';
import { commandLine } from '../../src/model/shell.ts';
import { painterFor } from '../../src/output/paint.ts';
import { waterfall, withGroups } from '../../src/output/phase-lines.ts';
import { previewText } from '../../src/output/preview-text.ts';
import { openScreen } from '../../src/output/screen.ts';
import { asFailure } from '../../src/pipeline/errors.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { PROGRAM } from './called-as.ts';
import type { CommandLine } from './command-line.ts';
import { removePlaceholderEnv } from './placeholder-env.ts';
import { TerminalSession } from './terminal-session.ts';

/** How long an interrupted run may take to record where it stopped. */
const SHUTDOWN_GRACE_MS = 600;
const STACK_VERBOSITY = 5;
const NOTHING_TYPED = { typed: [], errors: [], unused: [] };

interface SharedFlags {
  'dry-run'?: boolean;
  'init-system'?: string;
  yes?: boolean;
  serial?: boolean;
  timings?: boolean;
}

/**
 * What all commands share: output streams, `--json`, exit statuses, Ctrl-C, and the flags in `flags.ts`. An error
 * finding that is reported but not thrown also gives exit status 1, or 2 in a dry run.
 */
export abstract class BaseCommand extends Command {
  static override baseFlags = {
    json: Flags.boolean({ summary: 'Print one JSON object on standard output, on failure too.', helpGroup: 'GLOBAL' }),
    events: Flags.boolean({
      summary: 'Print progress and findings as JSON lines on standard output, and last the object of --json.',
      helpGroup: 'GLOBAL',
    }),
    v: Flags.integer({
      char: 'v',
      helpValue: 'N',
      helpGroup: 'GLOBAL',
      summary: 'From 1, show each subphase, command run and file written; from 5, the stack of an internal error.',
    }),
  };

  /** False for a command that changes other hosts, and so has its own way to do a dry run. */
  protected readonly previewsThisHost: boolean = true;
  #shared: SharedFlags = {};

  protected abstract execute(session: TerminalSession): Promise<CommandResult>;

  /** What the command that resumes a failed run needs, beyond what was typed. */
  protected resumeFlags(_session: TerminalSession): string[] {
    return [];
  }

  /** Resolves to the exit status. */
  async run({
    typed,
    errors,
    unused,
  }: Pick<CommandLine, 'typed' | 'errors' | 'unused'> = NOTHING_TYPED): Promise<number> {
    removePlaceholderEnv();
    // Read before the flags are parsed, so that even a wrong command line gets its error in the format asked for.
    const events = this.argv.includes('--events');
    const json = events || this.argv.includes('--json');
    const verbosity = Number(this.argv.find((word) => word.startsWith('--v='))?.slice(4) ?? 0);
    const session = new TerminalSession(await openScreen(process.stderr, process.env), {
      verbose: verbosity > 0,
      onPublicEvent: events ? (event): void => printResult(JSON.stringify(event)) : undefined,
    });
    const { reporter } = session;

    let result: CommandResult = {};
    let failure: Failure | undefined;
    try {
      if (errors.length > 0) throw new Errors.CLIError(errors.join(' '));
      for (const flag of unused)
        session.report(infoFinding('config-no-effect', `${flag} has no effect on this command.`));
      result = await interruptible(session, this.#prepareAndExecute(session));
      await reporter.flush();
    } catch (error) {
      session.stop();
      failure =
        error instanceof Errors.CLIError
          ? usageFailure(error, this.id)
          : asFailure(error, { withStack: verbosity >= STACK_VERBOSITY });
      const resumable = session.resumable && (failure.kind === 'failed' || failure.kind === 'interrupted');
      const more = this.resumeFlags(session).filter((flag) => !typed.includes(flag));
      await reporter.showFailure(failure.findings, resumable ? commandLine([PROGRAM, ...typed, ...more]) : undefined);
    }
    if (this.#shared.timings) process.stderr.write(`\n${waterfall(reporter.phases, process.stderr.columns || 100)}\n`);

    // A dry run continues past errors that would make the real run refuse, and must still exit as refused.
    const reported = reporter.findings.slice(0, reporter.findings.length - (failure?.findings.length ?? 0));
    const wouldRefuse = session.host.isPreview && reported.some(isError) && failure?.kind !== 'interrupted';
    const kind = wouldRefuse ? 'refused' : (failure?.kind ?? (reported.some(isError) ? 'failed' : undefined));
    const status = kind ? EXIT_STATUS[kind] : 0;
    const preview = failure && !wouldRefuse ? undefined : maskSecrets({ shown: await session.preview() }).shown;
    if (json) {
      const { findings } = reporter;
      const phases = withGroups(reporter.phases);
      const changed = result.changed ?? phases.some((phase) => phase.status === 'changed');
      const object = { ok: status === 0, changed, phases, findings, ...result.fields, preview };
      printResult(events ? JSON.stringify({ type: 'result', result: object }) : JSON.stringify(object, null, 2));
    } else if (result.isExact) process.stdout.write(result.text ?? '');
    else printResult(preview ? previewText(preview, painterFor(process.stdout, process.env)) : result.text);
    if (wouldRefuse) process.stderr.write('\nThe real run would be refused, for the errors above.\n');
    return status;
  }

  async #prepareAndExecute(session: TerminalSession): Promise<CommandResult> {
    this.#shared = (await this.parse()).flags as SharedFlags;
    const { yes, serial, 'init-system': initSystem, 'dry-run': dryRun } = this.#shared;
    session.choices = { yes, serial, initSystem };
    if (dryRun && this.previewsThisHost) await session.startPreview();
    return this.execute(session);
  }
}

function printResult(text: string | undefined): void {
  if (text) process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

function usageFailure(error: Error, id = ''): Failure {
  const cause = error.message.replace(/\s*See more help with --help\s*$/, '').replace(/\s*\n\s*/g, ' ');
  return invalid('usage', cause, {
    remedies: [{ kind: 'inspect', argv: ['nodeboot', ...id.split(':').filter(Boolean), '--help'] }],
  });
}

/** Stops the session on a signal, and abandons the run if it does not end promptly. */
async function interruptible<T>(session: TerminalSession, running: Promise<T>): Promise<T> {
  let interruption: Failure | undefined;
  // Node.js resets ignored signals at start-up, so nohup is detected by its other effect: neither stream is a terminal.
  // Such a run can ignore SIGHUP.
  const writesToTerminal = process.stdout.isTTY || process.stderr.isTTY;
  const abandoned = new Promise<never>((_resolve, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        if (signal === 'SIGHUP' && !writesToTerminal) return;
        interruption ??= new Failure('interrupted', [errorFinding('interrupted', `Interrupted by ${signal}.`)]);
        session.stop();
        setTimeout(reject, SHUTDOWN_GRACE_MS);
      });
    }
  });
  try {
    return await Promise.race([running, abandoned]);
  } catch (error) {
    throw interruption ?? error;
  }
}
