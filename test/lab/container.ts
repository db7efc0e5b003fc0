import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { commandLine } from '../../src/model/shell.ts';
import { eventually } from './eventually.ts';
import { checkout, labFile } from './machine.ts';
import { Running, succeeded, type Line, type Result } from './running.ts';
import { runtimeSpec, type Bind } from './spec.ts';

export interface RunOptions {
  input?: string | Uint8Array;
  env?: Record<string, string>;
  cwd?: string;
  /** Runs it on a pseudo-terminal, where both streams arrive as stdout. */
  terminal?: boolean;
  onLine?: (line: Line) => void;
}

/** A runc container of a lab, and the ways to run commands in it. */
export class Container {
  /** Its network namespace, for `ip netns exec` on the machine. */
  readonly namespace: string;
  protected readonly folder: string;
  /** Its disk, as the machine sees it. */
  readonly rootfs: string;
  private readonly runc: string[];
  private commands = 0;

  constructor(
    protected readonly labFolder: string,
    readonly name: string,
  ) {
    this.namespace = `${basename(labFolder)}-${name}`;
    this.folder = join(labFolder, 'hosts', name);
    this.rootfs = join(this.folder, 'rootfs');
    this.runc = ['--root', `/run/${basename(labFolder)}`];
  }

  start(argv: string[], options: RunOptions = {}): Running {
    const pidFile = join(this.folder, `exec-${process.pid}-${this.commands++}.pid`);
    const env = Object.entries(options.env ?? {}).map(([name, value]) => `--env=${name}=${value}`);
    const program = options.terminal ? ['script', '-qec', commandLine(argv), '/dev/null'] : argv;
    const exec = ['exec', '--pid-file', pidFile, '--cwd', options.cwd ?? '/root', ...env, this.name, ...program];
    return new Running(`${this.name}: ${commandLine(argv)}`, [...this.runc, ...exec], pidFile, options);
  }

  run(argv: string[], options?: RunOptions): Promise<Result> {
    return this.start(argv, options).result;
  }

  sh(script: string, options?: RunOptions): Promise<Result> {
    return this.run(['sh', '-ec', script], options);
  }

  /** Runs a script or a command that has to succeed, and gives its stdout, trimmed. */
  async must(command: string | string[], options?: RunOptions): Promise<string> {
    const result = await (typeof command === 'string' ? this.sh(command, options) : this.run(command, options));
    return succeeded(result).stdout.trim();
  }

  /** The start of a command that runs the checkout's nodeboot without root. */
  async asNobody(): Promise<string[]> {
    const setpriv = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
    if ((await this.run([...setpriv, 'test', '-r', '/usr/local/bin/nodeboot'])).status !== 0)
      throw new Error(`A user who is not root cannot read the checkout. Run: chmod -R a+rX ${checkout}`);
    return setpriv;
  }

  async write(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
    const chmod = mode === undefined ? '' : `; chmod ${mode.toString(8)} "$2"`;
    await this.must(['sh', '-ec', `mkdir -p "$1"; cat >"$2"${chmod}`, 'write', dirname(path), path], {
      input: content,
    });
  }

  async read(path: string): Promise<string> {
    return succeeded(await this.run(['cat', path])).stdout;
  }

  async exists(path: string): Promise<boolean> {
    return (await this.run(['test', '-e', path])).status === 0;
  }

  /** Hands this process's terminal to a command, and gives its exit status. */
  async attach(argv: string[]): Promise<number> {
    const tty = process.stdin.isTTY && process.stdout.isTTY ? ['--tty', '--env=TERM=xterm'] : [];
    const run = execa({ stdio: 'inherit', reject: false });
    return (await run`runc ${this.runc} exec ${tty} --cwd /root ${this.name} ${argv}`).exitCode ?? 1;
  }

  /** `layers` are listed from the top down. */
  protected async mountDisk(layers: string[]): Promise<void> {
    await mkdir(this.folder); // fails if the name is taken
    for (const name of ['upper', 'work', 'rootfs']) await mkdir(join(this.folder, name));
    const options = `lowerdir=${layers.join(':')},upperdir=${this.folder}/upper,workdir=${this.folder}/work`;
    await execa`mount -t overlay overlay -o ${options} ${this.rootfs}`;
  }

  /** Writes to the disk from outside, which works while the power is off. */
  protected async place(path: string, content: string, mode = 0o644): Promise<void> {
    const target = join(this.rootfs, path);
    await mkdir(dirname(target), { recursive: true });
    await rm(target, { force: true }); // an absolute link would lead to the machine's own file
    await writeFile(target, content, { mode });
  }

  protected async boot(pid1: string[], binds: Bind[]): Promise<void> {
    const spec = runtimeSpec({ hostname: this.name, namespace: this.namespace, pid1, binds });
    await writeFile(join(this.folder, 'config.json'), JSON.stringify(spec));

    const log = join(this.folder, 'console.log');
    const pidFile = join(this.folder, 'init.pid');
    const runc = [
      'runc',
      ...this.runc,
      'run',
      '--detach',
      '--no-new-keyring',
      '--pid-file',
      pidFile,
      '--bundle',
      this.folder,
      this.name,
    ];
    const { failed } = await execa({ reject: false })`sh -c ${'exec "$@" </dev/null >>"$0" 2>&1'} ${log} ${runc}`;
    if (failed) throw new Error(`${this.name} did not boot:\n${await readFile(log, 'utf8')}`);
  }

  /** Looks from outside: under cgroup v2, a command run too early would keep the init from enabling controllers. */
  protected async waitForFile(path: string): Promise<void> {
    const root = `/proc/${await readFile(join(this.folder, 'init.pid'), 'utf8')}/root`;
    const settled = (): boolean => existsSync(join(root, path)) || !existsSync(root);
    await eventually(settled, { intervalMs: 25 }).catch(() => {});
    if (existsSync(join(root, path))) return;
    throw new Error(
      `${path} never appeared on ${this.name}:\n${await readFile(join(this.folder, 'console.log'), 'utf8')}`,
    );
  }

  protected async halt(): Promise<void> {
    await execa`bash ${labFile('halt.sh')} ${basename(this.labFolder)} ${this.name}`;
  }
}
