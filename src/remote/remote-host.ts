import { PassThrough, type Readable } from 'node:stream';
import { renderShell } from '../../templates/shell/render.ts';
import { hostOfDestination } from '../config/checks/hosts.ts';
import type { HostEntry } from '../config/schema/hosts.ts';
import type { Observer } from '../host/context.ts';
import type { ProgramOptions, ProgramResult } from '../host/processes.ts';
import { LEASE_HOLDER_VARIABLE } from '../model/lease-holder.ts';
import { failed, Failure } from '../model/failure.ts';
import { isError, type Finding, type WordedFinding } from '../model/finding.ts';
import { tryParseJson } from '../model/json.ts';
import type { NodeStatus } from '../node/status.ts';
import type { PublicEvent } from '../pipeline/events.ts';
import { fromHost } from './findings.ts';
import { lastLines, type Shell } from './ssh.ts';

/** What `--json` prints. */
export interface RemoteResult {
  ok: boolean;
  changed: boolean;
  findings: Finding[];
}

export interface NodebootCall {
  /** Secrets and configuration go here, where neither `ps` nor sudo's log shows them. */
  input?: string;
  observer?: Pick<Observer, 'progress' | 'waiting'>;
  /** Rewrites the text of each event, such as to name the user's file in place of standard input. */
  translate?: (line: string) => string;
}

/** A script that runs until it is released, or until this run ends in any other way. */
export interface Hold {
  release(this: void): Promise<ProgramResult>;
}

export interface Connection {
  shell: Shell;
  /** The path of this nodeboot's copy on each host. */
  program: string;
  /** This run's identity in the cluster's Lease. */
  holder: string;
}

type Line = PublicEvent | { type: 'result'; result: Omit<RemoteResult, 'findings'> & { findings: WordedFinding[] } };

const HEARTBEAT_MS = 10_000;
const CANNOT_RUN = [126, 127];

export function script(file: string, ...args: string[]): string[] {
  return ['sh', '-c', renderShell(file), 'sh', ...args];
}

export function programFailed(what: string, { status, stdout, stderr }: ProgramResult): Failure {
  const evidence = [{ source: what, lines: lastLines(stderr || stdout, 10) }];
  const id = what === 'nodeboot' && CANNOT_RUN.includes(status) ? 'host-cannot-run' : 'command-failed';
  return failed(id, `${what} failed with exit status ${status}.`, { evidence });
}

/** Of the phases that run side by side, the one that has run longest says most. */
function showProgress(
  event: PublicEvent,
  running: Map<string, string>,
  { progress }: Pick<Observer, 'progress'>,
): void {
  if (event.type === 'started') running.set(event.phase, event.phase.replace(/\/.*/, ''));
  else if (event.type === 'ended') running.delete(event.phase);
  else if (event.type === 'progress' && event.phase && running.has(event.phase)) running.set(event.phase, event.text);
  const [text] = event.type === 'progress' && !event.phase ? [event.text] : running.values();
  if (text) progress(text);
}

/** An entry of the file, and what is known about its host. */
export class RemoteHost {
  readonly entry: HostEntry;
  /** The lines of remote-facts.sh. Absent until the host has been reached. */
  facts?: Partial<
    Record<'hostname' | 'identity' | 'machine' | 'node' | 'kubectl' | 'glibc' | 'link' | 'copies', string>
  >;
  status?: NodeStatus & RemoteResult;
  readonly #connection: Connection;

  constructor(entry: HostEntry, connection: Connection) {
    this.entry = entry;
    this.#connection = connection;
  }

  /** Its Node's name, as far as that is known. What the host says comes first, since the file may be wrong. */
  get name(): string {
    const { entry, status, facts } = this;
    const present = status?.state === 'clean' ? undefined : status?.nodeName;
    return present ?? entry.name ?? facts?.hostname?.toLowerCase() ?? hostOfDestination(entry.ssh);
  }

  get isControlPlane(): boolean {
    return this.entry.role === 'control-plane';
  }

  /** Whether it has been set up, by nodeboot or by kubeadm. */
  get isNode(): boolean {
    return this.status?.state === 'finished' || this.status?.state === 'foreign';
  }

  /** Whether it has no part in any cluster yet. An `init` that wrote no manifest commits it to nothing. */
  get isBlank(): boolean {
    const { state, command, caCertHashes } = this.status ?? {};
    return state === 'clean' || (state === 'unfinished' && command === 'init' && caCertHashes?.length === 0);
  }

  run(argv: string[], options?: ProgramOptions): Promise<ProgramResult> {
    return this.#connection.shell(this.entry.ssh, argv, options);
  }

  /** Returns its standard output. `what` names it in the failure. */
  async must(what: string, argv: string[], options?: ProgramOptions): Promise<string> {
    const result = await this.run(argv, options);
    if (result.status !== 0) throw programFailed(what, result);
    return result.stdout;
  }

  async upload(path: string, content: { size: number; input: Readable }, mode = '644'): Promise<void> {
    const { size, input } = content;
    await this.must(`Writing ${path}`, script('remote-receive.sh', path, String(size), mode), { input });
  }

  /** Returns its result, whether it has succeeded or not. */
  async ask<Fields = object>(args: string[], call: NodebootCall = {}): Promise<RemoteResult & Partial<Fields>> {
    const { input, observer, translate = (line): string => line } = call;
    const { program, holder } = this.#connection;
    let result: Extract<Line, { type: 'result' }>['result'] | undefined;
    const running = new Map<string, string>();
    const onLine = (text: string, stream: string): void => {
      // A login script may print lines of its own.
      const line = stream === 'stdout' ? (tryParseJson(translate(text)) as Line | undefined) : undefined;
      if (line?.type === 'result') result = line.result;
      else if (line?.type === 'waiting') observer?.waiting(fromHost(this.name, line.finding));
      else if (line && observer) showProgress(line, running, observer);
    };
    const argv = ['env', `${LEASE_HOLDER_VARIABLE}=${holder}`, program, ...args, '--events'];
    const ended = await this.run(argv, { input, onLine });
    if (!result) throw programFailed('nodeboot', ended);
    const findings = result.findings.map((finding) => fromHost(this.name, finding));
    return { ...(result as Partial<Fields> & typeof result), findings };
  }

  /** Throws its findings unless it has succeeded. */
  async nodeboot<Fields = object>(args: string[], call?: NodebootCall): Promise<RemoteResult & Fields> {
    const result = await this.ask<Fields>(args, call);
    if (result.ok) return result as RemoteResult & Fields;
    const findings = result.findings.filter((finding) => isError(finding) || /roll(ed)?-back/.test(finding.id));
    throw new Failure('failed', findings);
  }

  /** For a script that calls `hold` of remote-hold.sh. Returns its result if it ends before that. */
  async hold(argv: string[]): Promise<Hold | ProgramResult> {
    const input = new PassThrough().on('error', () => {});
    const heartbeat = setInterval(() => input.write('alive\n'), HEARTBEAT_MS).unref();
    let onHolding = (): void => {};
    const holding = new Promise<void>((resolve) => (onHolding = resolve));
    const onLine = (line: string): void => (line === 'nodeboot-holding' ? onHolding() : undefined);
    const ended = this.run(argv, { input, onLine }).finally(() => clearInterval(heartbeat));
    const release = (): Promise<ProgramResult> => {
      clearInterval(heartbeat);
      input.end();
      return ended;
    };
    return (await Promise.race([holding, ended])) ?? { release };
  }

  /** For the commands that take the flag. */
  get initSystemFlag(): string[] {
    return this.entry.initSystem ? [`--init-system=${this.entry.initSystem}`] : [];
  }
}
