import { textOf, type LogEntry } from './entries.ts';

/**
 * - `configuration`: it will happen at every start until someone changes something.
 * - `transient`: a timeout, an unreachable peer or a lost leader election, all common on a slow host.
 * - `unknown`: could be either, so it counts only if it repeats.
 */
export type ErrorKind = 'configuration' | 'transient' | 'unknown';

export interface ExitMessage {
  /** On one line. */
  text: string;
  lines: string[];
  kind: ErrorKind;
  /** Whether the program gave it as its reason to exit. Otherwise it is just the last error logged. */
  final: boolean;
}

const FINAL_MESSAGE = /^(command failed|failed to (start|run|listen|verify flags)|error (starting|building|running))/i;
// Similar errors that the kubelet logs about a pod or a helper without exiting.
const NOT_FINAL = /^failed to start (container|sandbox|pod|plugin|node shutdown|oom)\b/i;
const FINAL_PLAIN = /^(panic: |fatal error: |error: |flag provided but not defined|invalid (boolean )?value |exec )/i;
const PLAIN_ERROR = /\b(error|fatal|fail|cannot|can't|unable|denied|not found|no such|invalid|unknown)/i;

const TRANSIENT =
  /timed out|time-?out\b(?![[=-])|deadline exceeded|context canceled|operation was canceled|leader ?election lost|leadership lost|stopped leading|leader changed|no leader|for learner|connection (refused|reset)|no route to host|network is unreachable|no such host|server misbehaving|\bEOF\b|too many requests|(?<!temporarily )unavailable|unable to handle the request|try again|PostStartHook|could not retrieve cluster information|name .{0,200} is reserved/i;
const BAD_FLAG =
  /unknown (shorthand )?flag|flag provided but not defined|flag needs an argument|bad flag syntax|invalid (argument|value) "|failed to (parse|validate|verify) .{0,20}flags?|unknown command "/i;
const BAD_CONFIGURATION =
  /(^|[\s"'[])--[a-z][\w-]+|unrecognized|is unknown|\bunknown (?!desc|error|service)[a-z"']|unsupported|not supported|\binvalid\b|\b(must|should|may) (not )?(be|have|contain|specify|match|set)|is required|cannot be (set|used|empty)|unmarshal|(to|n't|not|error) (parse|decode)|error parsing|no such file|(is|not) a directory|permission denied|read-only file system|cannot assign requested address|executable file not found|exec format error|does not match|expected .{0,40} to be/i;
const BAD_CERTIFICATE = /x509: |tls: (bad|unknown) certificate/;

export function errorKindOf(text: string): ErrorKind {
  // A flag may have "timeout" in its name.
  if (BAD_FLAG.test(text)) return 'configuration';
  if (TRANSIENT.test(text.replace(/--[\w-]+/g, ''))) return 'transient';
  // RBAC permissions take a moment to reach a new API server.
  if (/is forbidden/.test(text)) return 'unknown';
  return BAD_CONFIGURATION.test(text) || BAD_CERTIFICATE.test(text) ? 'configuration' : 'unknown';
}

/** Whether a program exits after an entry of this form. */
function isFinal({ level, message }: LogEntry): boolean {
  if (level === 'plain') return FINAL_PLAIN.test(message);
  if (level === 'fatal' || /^leaderelection lost/i.test(message)) return true;
  return level !== 'info' && FINAL_MESSAGE.test(message) && !NOT_FINAL.test(message);
}

/** Why a program exited, from the log of that one run. Undefined if it logged no error. */
export function exitMessage(run: LogEntry[]): ExitMessage | undefined {
  const final = finalEntry(run);
  if (final) return finalMessage(final, run);
  const last = run.findLast(({ level }) => level !== 'plain');
  const lastLogged = last ? [last].find(isErrorEntry) : run.find(({ message }) => PLAIN_ERROR.test(message));
  if (!lastLogged) return undefined;
  const text = textOf(lastLogged);
  return { text, lines: lastLogged.lines, kind: errorKindOf(text), final: false };
}

/** The last error that a program logged, whether or not it is still running. */
export function lastError(entries: LogEntry[]): LogEntry | undefined {
  return entries.findLast(isErrorEntry);
}

function isErrorEntry({ level, message, fields }: LogEntry): boolean {
  if (level === 'warning') return fields.err !== undefined || PLAIN_ERROR.test(message);
  return level === 'error' || level === 'fatal';
}

function finalEntry(run: LogEntry[]): LogEntry | undefined {
  const last = run.findLastIndex(isFinal);
  // A logger that panics has just logged the same message, and with it the error.
  const logged = run[last - 1];
  const isEcho = logged?.level === 'fatal' && run[last]?.message.startsWith(`panic: ${logged.message}`);
  const index = isEcho ? last - 1 : last;
  // Other goroutines get a few lines out while the program exits; a program that wrote many more did not exit.
  const later = run.slice(index + 1).filter(({ level }) => level !== 'plain');
  return later.length <= 30 ? run[index] : undefined;
}

function finalMessage(final: LogEntry, run: LogEntry[]): ExitMessage {
  const text = textOf(final);
  const kind = errorKindOf(text);
  // A program that cannot use a peer gives up with a bare timeout, and has logged the reason just before.
  const before = kind === 'transient' ? lastError(run.slice(0, run.indexOf(final)).slice(-10)) : undefined;
  if (!before || /lead/i.test(text)) return { text, lines: final.lines, kind, final: true };
  const reason = textOf(before);
  const lines = [...before.lines, ...final.lines];
  const certificate = reason.search(BAD_CERTIFICATE);
  return certificate < 0
    ? { text, lines, kind, final: true }
    : { text: `${text}, after ${reason.slice(certificate)}`, lines, kind: 'unknown', final: true };
}

/** Cuts the log of a service into the runs of its program. */
export function splitRuns(entries: LogEntry[]): { pid?: number; entries: LogEntry[] }[] {
  const runs: { pid?: number; entries: LogEntry[] }[] = [];
  let over = true;
  for (const entry of entries) {
    const current = runs.at(-1);
    const startsNewRun =
      entry.pid === undefined ? over && (entry.level !== 'plain' || isFinal(entry)) : entry.pid !== current?.pid;
    if (!current || startsNewRun) {
      runs.push({ pid: entry.pid, entries: [entry] });
      over = false;
    } else {
      current.entries.push(entry);
    }
    over ||= isFinal(entry);
  }
  return runs;
}
