import type { Host } from '../host/host.ts';
import { digString, tryParseJson } from '../model/json.ts';
import { redactLines } from '../model/secrets.ts';

const CRI_PREFIX = /^\S+ (?:stdout|stderr) ([FP])\S* ?/;

/** A record holds a line or a part of one. cri-dockerd links to Docker's own log, whose records are JSON. */
function parseRecord(record: string): { text: string; isPartial: boolean } {
  const json = record.startsWith('{"log":') ? digString(tryParseJson(record), 'log') : undefined;
  if (json !== undefined) return { text: json.replace(/\r?\n$/, ''), isPartial: !json.endsWith('\n') };
  const [prefix = '', tag] = CRI_PREFIX.exec(record.slice(0, 80)) ?? [];
  return { text: record.slice(prefix.length), isPartial: tag === 'P' };
}

/** The end of a container's log, as the program wrote it. A log that cannot be read is empty. */
export async function readContainerLog(host: Host, path: string, maxBytes = 256 << 10): Promise<string[]> {
  if (!path) return [];
  const lines: string[] = [];
  let partial = '';
  for (const record of await host.files.tail(path, { maxBytes }).catch(() => [])) {
    const { text, isPartial } = parseRecord(record);
    partial += text;
    if (isPartial) continue;
    lines.push(partial);
    partial = '';
  }
  // Callers quote a few lines, in which the middle of a key could no longer be recognised.
  return redactLines([...lines, partial].filter((line) => line.trim() !== ''));
}

/** The log of each start of a container, newest first, from its directory below /var/log/pods. */
export async function containerLogs({ files }: Host, directory: string): Promise<string[]> {
  const names = (await files.list(directory).catch(() => [])).filter((name) => /^\d+\.log$/.test(name));
  return names.toSorted((one, other) => parseInt(other) - parseInt(one)).map((name) => `${directory}/${name}`);
}
