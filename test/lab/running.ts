import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { eventually } from './eventually.ts';

export interface Line {
  stream: 'stdout' | 'stderr';
  text: string;
  /** Milliseconds since the command started. */
  ms: number;
}

export interface Result {
  command: string;
  /** As a shell gives it: 128 plus the number of a fatal signal. */
  status: number;
  stdout: string;
  stderr: string;
  /** Both streams, in the order they came. */
  output: string;
  ms: number;
}

/** A command at work on a test host. */
export class Running {
  readonly lines: Line[] = [];
  readonly result: Promise<Result>;
  private ended = false;

  constructor(
    command: string,
    runcArguments: string[],
    private readonly pidFile: string,
    options: { input?: string | Uint8Array; onLine?: (line: Line) => void },
  ) {
    const started = performance.now();
    const child = spawn('runc', runcArguments);
    const text = { stdout: '', stderr: '', output: '' };

    child.stdin.on('error', () => {}); // a command need not read its input
    child.stdin.end(options.input);
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (chunk: string) => {
        text[stream] += chunk;
        text.output += chunk;
      });
      createInterface(child[stream]).on('line', (content) => {
        const line = { stream, text: content, ms: performance.now() - started };
        this.lines.push(line);
        options.onLine?.(line);
      });
    }

    this.result = new Promise((resolve, reject) => {
      child.on('error', reject);
      child.on('close', (code, signal) => {
        this.ended = true;
        const status = code ?? 128 + (signal ? constants.signals[signal] : 0);
        resolve({ command, status, ...text, ms: performance.now() - started });
      });
    });
  }

  /** The first line that matches. Throws if the command ends without one. */
  async waitForLine(pattern: RegExp): Promise<Line> {
    const find = (): Line | undefined => this.lines.find((line) => pattern.test(line.text));
    await eventually(() => this.ended || find() !== undefined, { intervalMs: 10, timeoutMs: 300_000 });
    const line = find();
    if (!line) throw new Error(`No line matched ${pattern}:\n${(await this.result).output}`);
    return line;
  }

  /** With `group`, signals its whole process group, as Ctrl-C does. Does nothing once the command has ended. */
  async signal(signal: NodeJS.Signals, { group = false } = {}): Promise<void> {
    const pid = await eventually(() => (this.ended ? 0 : Number(readFileSync(this.pidFile, 'utf8'))), {
      intervalMs: 10,
    });
    try {
      if (pid > 0) process.kill(group ? -pid : pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }
}

/** Passes a result on, or throws with the command's output. */
export function succeeded(result: Result): Result {
  if (result.status !== 0) throw new Error(`${result.command} exited with ${result.status}:\n${result.output}`);
  return result;
}
