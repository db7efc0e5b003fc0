import { wordsOf, type LogEntry } from './entries.ts';

/**
 * - `configuration`: it will happen at every start until someone changes something.
 * - `passing`: a timeout, a peer that is away or lost leadership, all of which a slow host brings about.
 * - `unknown`: either, so only repetition tells.
 */
export type ErrorKind = 'configuration' | 'passing' | 'unknown';

export interface ExitMessage {
  /** On one line. */
  text: string;
  lines: string[];
  nature: ErrorKind;
  /** Whether the program gave them as its reason to exit, or they merely are its last complaint. */
  final: boolean;
}

const FINAL_MESSAGE = /^(command failed|failed to (start|run|listen|verify flags)|error (starting|building|running))/i;
// Errors of the same wording that a running kubelet logs about a pod or a helper, and outlives.
const NOT_FINAL = /^failed to start (container|sandbox|pod|plugin|node shutdown|oom)\b/i;
const FINAL_PLAIN = /^(panic: |fatal error: |error: |flag provided but not defined|invalid (boolean )?value |exec )/i;
const PLAIN_COMPLAINT = /\b(error|fail|cannot|can't|unable|denied|not found|no such|invalid|unknown)/i;

const PASSING =
  /timed out|time-?out\b(?![[=-])|deadline exceeded|context canceled|operation was canceled|leader ?election lost|leadership lost|stopped leading|leader changed|no leader|for learner|connection (refused|reset)|no route to host|network is unreachable|no such host|server misbehaving|\bEOF\b|too many requests|unavailable|unable to handle the request|try again|PostStartHook|could not retrieve cluster information|name .{0,200} is reserved/i;
const BAD_FLAG =
  /unknown (shorthand )?flag|flag provided but not defined|flag needs an argument|bad flag syntax|invalid (argument|value) "|failed to (parse|validate|verify) .{0,20}flags?|unknown command "/i;
const BAD_CONFIGURATION =
  /(^|[\s"'[])--[a-z][\w-]+|unrecognized|is unknown|\bunknown (?!desc|error|service)[a-z"']|unsupported|not supported|\binvalid\b|\b(must|should|may) (not )?(be|have|contain|specify|match|set)|is required|cannot be (set|used|empty)|unmarshal|(to|n't|not|error) (parse|decode)|error parsing|no such file|(is|not) a directory|permission denied|read-only file system|cannot assign requested address|executable file not found|exec format error|does not match|expected .{0,40} to be/i;
const BAD_CERTIFICATE = /x509: |tls: (bad|unknown) certificate/;

export function errorKindOf(text: string): ErrorKind {
  // A flag may have "timeout" in its name.
  if (BAD_FLAG.test(text)) return 'configuration';
  if (PASSING.test(text.replace(/--[\w-]+/g, ''))) return 'passing';
  // Rights take a moment to reach a new API server.
  if (/is forbidden/.test(text)) return 'unknown';
  return BAD_CONFIGURATION.test(text) || BAD_CERTIFICATE.test(text) ? 'configuration' : 'unknown';
}

/** Whether a program exits after an entry of this form. */
export function isFinal({ level, message }: LogEntry): boolean {
  if (level === 'plain') return FINAL_PLAIN.test(message);
  if (level === 'fatal' || /^leaderelection lost/i.test(message)) return true;
  return level !== 'info' && FINAL_MESSAGE.test(message) && !NOT_FINAL.test(message);
}

/** Why a program ended, from the log of that one run. Undefined where it ended without a complaint. */
export function exitMessage(run: LogEntry[]): ExitMessage | undefined {
  const final = finalEntry(run);
  if (final) return finalWords(final, run);
  const last = run.findLast(({ level }) => level !== 'plain');
  const complaint = last ? [last].find(isComplaint) : run.find(({ message }) => PLAIN_COMPLAINT.test(message));
  if (!complaint) return undefined;
  const text = wordsOf(complaint);
  return { text, lines: complaint.lines, nature: errorKindOf(text), final: false };
}

/** The latest thing that a program, running or not, found wrong. */
export function lastComplaint(entries: LogEntry[]): LogEntry | undefined {
  return entries.findLast(isComplaint);
}

function isComplaint({ level, message, fields }: LogEntry): boolean {
  if (level === 'warning') return fields.err !== undefined || PLAIN_COMPLAINT.test(message);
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

function finalWords(final: LogEntry, run: LogEntry[]): ExitMessage {
  const text = wordsOf(final);
  const nature = errorKindOf(text);
  // A program that cannot use a peer gives up with a bare timeout, and has said why just before.
  const before = nature === 'passing' ? lastComplaint(run.slice(0, run.indexOf(final)).slice(-10)) : undefined;
  if (!before || /lead/i.test(text)) return { text, lines: final.lines, nature, final: true };
  const reason = wordsOf(before);
  const lines = [...before.lines, ...final.lines];
  const certificate = reason.search(BAD_CERTIFICATE);
  return certificate < 0
    ? { text, lines, nature, final: true }
    : { text: `${text}, after ${reason.slice(certificate)}`, lines, nature: 'unknown', final: true };
}

/** Cuts the log of a service into the runs of its program. */
export function splitRuns(entries: LogEntry[]): { pid?: number; entries: LogEntry[] }[] {
  const runs: { pid?: number; entries: LogEntry[] }[] = [];
  let over = true;
  for (const entry of entries) {
    const current = runs.at(-1);
    const startsAnew =
      entry.pid === undefined ? over && (entry.level !== 'plain' || isFinal(entry)) : entry.pid !== current?.pid;
    if (!current || startsAnew) {
      runs.push({ pid: entry.pid, entries: [entry] });
      over = false;
    } else {
      current.entries.push(entry);
    }
    over ||= isFinal(entry);
  }
  return runs;
}
