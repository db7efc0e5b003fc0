import { isObject, tryParseJson } from '../../model/json.ts';

/** `plain` is a line in no known format, such as a usage error, a panic, or a supervisor's message. */
type Level = 'info' | 'warning' | 'error' | 'fatal' | 'plain';

export interface LogEntry {
  level: Level;
  message: string;
  /** The `key=value` pairs. An error is under `err`, whatever the format calls it. */
  fields: Record<string, string>;
  /** As they were logged. */
  lines: string[];
  pid?: number;
  /** Its time of day in milliseconds, in a time zone that the log does not name. */
  timeOfDayMs?: number;
}

const MAX_LINE = 8192;
const KLOG_LEVELS: Record<string, Level> = { I: 'info', W: 'warning', E: 'error', F: 'fatal' };
const JSON_LEVELS: Record<string, Level> = { warn: 'warning', error: 'error', fatal: 'fatal', panic: 'fatal' };
// Not anchored, since a logger may put a stamp of its own in front.
const KLOG = /(?:^|\s)([IWEF])\d{4} (\d\d):(\d\d):(\d\d\.\d+) +(\d+) [\w.-]+:\d+\] /;
const PAIR = / ([\w.-]{1,64})=("(?:[^"\\]|\\.)*"|\S*)/g;

/** Reads klog's text, the JSON of etcd and Kubernetes, and anything else as plain lines. */
export function parseLog(lines: string[]): LogEntry[] {
  const entries: LogEntry[] = [];
  // klog writes a value of several lines between `key=<` and ` >`.
  let open: { entry: LogEntry; key: string } | undefined;
  for (const line of lines.map((whole) => whole.slice(0, MAX_LINE))) {
    const entry = parseKlog(line) ?? parseJson(line);
    if (open && !entry) {
      open.entry.lines.push(line);
      if (/(^|\s)>( \w+=.*)?$/.test(line)) open = undefined;
      else open.entry.fields[open.key] = `${open.entry.fields[open.key] ?? ''}${line.trim()}\n`;
      continue;
    }
    entries.push(entry ?? { level: 'plain', message: line.trim(), fields: {}, lines: [line] });
    const key = entry && line.endsWith('=<') ? Object.keys(entry.fields).at(-1) : undefined;
    open = entry && key ? { entry, key } : undefined;
    if (open) open.entry.fields[open.key] = '';
  }
  return entries;
}

/** What an entry says, on one line. */
export function textOf({ message, fields }: LogEntry): string {
  const detail = (fields.err ?? fields.message)?.trim().split('\n')[0];
  if (!detail) return message;
  return /^(command failed|Unhandled Error|Error syncing pod, skipping)$/.test(message)
    ? detail
    : `${message}: ${detail}`;
}

const QUARTER_HOUR_MS = 15 * 60e3;

/**
 * When an entry of the last few minutes was written. Time zones differ by whole quarters of an hour, so the writer's
 * need not be known.
 */
export function recentTimeOf(entry: LogEntry, now: number): number | undefined {
  if (entry.timeOfDayMs === undefined) return undefined;
  const latest = now + 1000;
  return latest - ((((latest - entry.timeOfDayMs) % QUARTER_HOUR_MS) + QUARTER_HOUR_MS) % QUARTER_HOUR_MS);
}

/** The entries at the end of a log that were written since then. An older line is no evidence of the present. */
export function entriesSince(entries: LogEntry[], sinceMs: number, now: number): LogEntry[] {
  let later = Infinity;
  const lastOld = entries.findLastIndex((entry) => {
    const time = recentTimeOf(entry, now) ?? Math.min(later, now);
    // Going back, a time that jumps forward belongs to an earlier quarter of an hour.
    const isOld = time < sinceMs || time > later + 1000;
    later = time;
    return isOld;
  });
  return entries.slice(lastOld + 1);
}

function parseKlog(line: string): LogEntry | undefined {
  const match = KLOG.exec(line.slice(0, 256));
  if (!match) return undefined;
  const [head, letter = '', hours, minutes, seconds, pid] = match;
  const rest = line.slice(match.index + head.length);
  const quoted = /^"(?:[^"\\]|\\.)*"/.exec(rest)?.[0];
  const pairs = quoted ? [...rest.slice(quoted.length).matchAll(PAIR)] : [];
  return {
    level: KLOG_LEVELS[letter] ?? 'info',
    message: quoted ? unquote(quoted) : rest,
    fields: Object.fromEntries(pairs.map(([, key = '', value = '']) => [key, unquote(value)])),
    lines: [line],
    pid: Number(pid),
    timeOfDayMs: ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000,
  };
}

function parseJson(line: string): LogEntry | undefined {
  const start = line.indexOf('{"');
  const record = start >= 0 && start < 64 ? tryParseJson(line.slice(start)) : undefined;
  if (!isObject(record) || typeof record.msg !== 'string') return undefined;
  const fields: Record<string, string> = {};
  for (const [key, value] of Object.entries(record)) {
    if (typeof value === 'string') fields[key === 'error' ? 'err' : key] = value;
  }
  const { pod } = record;
  if (isObject(pod) && typeof pod.name === 'string' && typeof pod.namespace === 'string') {
    fields.pod = `${pod.namespace}/${pod.name}`;
  }
  // Kubernetes' JSON has no level: an entry has a verbosity unless it is an error.
  const level = fields.level ? JSON_LEVELS[fields.level] : record.v === undefined ? 'error' : 'info';
  const timeOfDayMs = typeof record.ts === 'number' ? record.ts % 86400e3 : undefined;
  return { level: level ?? 'info', message: record.msg, fields, lines: [line], timeOfDayMs };
}

/** Undoes Go's `%q`, as far as a reader needs. */
export function unquote(text: string): string {
  if (!/^".*"$/s.test(text)) return text;
  return text
    .slice(1, -1)
    .replace(/\\(["\\nt])/g, (_escape, letter: string) => (letter === 'n' ? '\n' : letter === 't' ? ' ' : letter));
}
