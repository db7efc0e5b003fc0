import type { Host } from '../../host/host.ts';
import type { Evidence } from '../../model/finding.ts';
import { commandLine } from '../../model/shell.ts';
import type { InitSystem, LogMark } from '../contract.ts';
import type { LogQuery } from '../shared/file-log.ts';
import type { FullVocabulary } from '../shared/wording.ts';
import { errorOutputOf, readUnit } from './unit-files.ts';

/** systemd adds about five lines of its own to each exit. */
const OWN_LINES = 20;

interface Entry {
  __REALTIME_TIMESTAMP: string;
  _PID?: string;
  /** Bytes, where it is not UTF-8. */
  MESSAGE?: string | number[] | null;
}

interface Mark {
  ms: number;
  size: number;
}

/** Services' logs under systemd: the journal, unless a unit sends its output to a file. */
export function journalLogs(host: Host): Pick<InitSystem & FullVocabulary, 'markLog' | 'readLog' | 'showLog'> {
  const logFiles = new Map<string, string | undefined>();

  function showLog(name: string): string {
    const file = logFiles.get(name);
    return commandLine(file ? ['tail', '-n', '50', file] : ['journalctl', '-u', name, '-n', '50', '--no-pager']);
  }

  async function markLog(name: string): Promise<LogMark> {
    const ms = host.clock.now();
    const file = await fileOf(name);
    const size = file ? ((await host.files.stat(file))?.size ?? 0) : 0;
    return JSON.stringify({ ms, size } satisfies Mark);
  }

  async function readLog(name: string, { since, maxLines }: LogQuery): Promise<Evidence> {
    const mark = since === undefined ? { ms: 0, size: 0 } : (JSON.parse(since) as Mark);
    const file = await fileOf(name);
    if (file) {
      const lines = await host.files.tail(file, { from: mark.size }).catch(() => []);
      return { source: file, lines: lines.slice(-maxLines) };
    }
    // Given --since as well, some versions show the first lines and some the last, so the mark is applied here.
    const argv = ['journalctl', '-q', '--no-pager', '-u', `${name}.service`, '-n', String(maxLines + OWN_LINES)];
    const { stdout } = await host.processes.query([...argv, '--all', '-o', 'json', '--output-fields=MESSAGE,_PID']);
    const entries = parse(stdout).filter((entry) => Number(entry.__REALTIME_TIMESTAMP) / 1000 >= mark.ms);
    // systemd's own lines would hide the program's last ones. They matter only when it could not be started.
    const fromProgram = entries.filter((entry) => entry._PID !== '1');
    const shown = fromProgram.length > 0 ? fromProgram : entries.filter((entry) => /fail/i.test(textOf(entry)));
    return { source: `journalctl -u ${name}`, lines: shown.map(textOf).slice(-maxLines) };
  }

  async function fileOf(name: string): Promise<string | undefined> {
    if (!logFiles.has(name)) {
      const { main, dropIns } = await readUnit(host, name);
      const output = errorOutputOf([...(main ? [main] : []), ...dropIns]);
      logFiles.set(name, /^(?:file|append|truncate):(.+)/.exec(output?.value ?? '')?.[1]);
    }
    return logFiles.get(name);
  }

  return { showLog, markLog, readLog };
}

function parse(output: string): Entry[] {
  const whole = output.split('\n').filter((line) => line.startsWith('{') && line.endsWith('}'));
  return whole.map((line) => JSON.parse(line) as Entry);
}

function textOf({ MESSAGE }: Entry): string {
  return Array.isArray(MESSAGE) ? Buffer.from(MESSAGE).toString() : (MESSAGE ?? '');
}
