import { dirname } from 'node:path';
import type { Context } from '../../../src/host/context.ts';
import { Files } from '../../../src/host/files.ts';
import type { Host } from '../../../src/host/host.ts';
import { ConnectionError } from '../../../src/host/network.ts';
import { OverlayDisk } from '../../../src/host/preview/overlay-disk.ts';
import { failed } from '../../../src/model/failure.ts';
import type { Finding } from '../../../src/model/finding.ts';

export interface FakeHostOptions {
  /** Content by path. A path that ends in `/` is a directory. */
  files?: Record<string, string | Buffer>;
  /** Link targets by path. */
  links?: Record<string, string>;
  /** The programs that exist, by name; each may say what a call of it prints. */
  programs?: Record<string, (args: string[]) => { status?: number; stdout?: string; stderr?: string } | void>;
  /** By default every connection is refused, every port is free, and eth0 has 192.0.2.10/24. */
  network?: Partial<Host['network']>;
  machine?: Partial<Host['machine']>;
  /** The wall time at the start. Time passes only by sleeping, and a sleep takes no real time. */
  now?: number;
}

export type FakeHost = Host & {
  disk: OverlayDisk;
  /** Each change that was made, in order. */
  effects: string[];
  stop(this: void): void;
};

function seededDisk({ files = {}, links = {} }: FakeHostOptions) {
  const disk = new OverlayDisk();
  const put = (path: string, entry) => {
    if (!disk.entries.has(dirname(path))) put(dirname(path), { type: 'directory', mode: 0o755 });
    disk.entries.set(path, entry);
  };
  const mountinfo = '1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n';
  for (const [path, content] of Object.entries({ '/proc/self/mountinfo': mountinfo, ...files })) {
    if (path.endsWith('/')) put(path.slice(0, -1), { type: 'directory', mode: 0o755 });
    else put(path, { type: 'file', mode: 0o644, content: Buffer.from(content) });
  }
  for (const [path, target] of Object.entries(links)) put(path, { type: 'symlink', target });
  return disk;
}

/** Sleepers wake in the order of their times, once all else has come to rest. */
function virtualClock(start: number, signal: AbortSignal): Host['clock'] {
  let elapsed = 0;
  const sleepers: { at: number; wake: () => void }[] = [];
  const wakeNext = () => {
    const next = sleepers.sort((one, other) => one.at - other.at).shift()!;
    elapsed = next.at;
    next.wake();
  };
  return {
    now: () => start + elapsed,
    elapsed: () => elapsed,
    async sleep(ms) {
      await new Promise<void>((wake) => {
        sleepers.push({ at: elapsed + ms, wake });
        setImmediate(wakeNext);
      });
      signal.throwIfAborted();
    },
  };
}

export function fakeHost(options: FakeHostOptions = {}): FakeHost {
  const { programs = {}, now = Date.now() } = options;
  const disk = seededDisk(options);
  const effects: string[] = [];
  const stopper = new AbortController();
  const nameOf = (program: string) => program.replace(/.*\//, '');
  const query = async ([program, ...args]: string[]) => {
    const answer = programs[nameOf(program!)];
    return { status: answer ? 0 : 127, stdout: '', stderr: '', ...answer?.(args) };
  };
  const refuse = (target: string): never => {
    throw new ConnectionError(`connect ECONNREFUSED ${target}`, { stage: 'connect', code: 'ECONNREFUSED', target });
  };
  const unknownName = (target: string): never => {
    throw new ConnectionError(`lookup ${target}: no such host`, { stage: 'dns', code: 'ENOTFOUND', target });
  };

  return {
    disk,
    effects,
    stop: () => stopper.abort(),
    signal: stopper.signal,
    files: new Files(disk, ({ summary }) => effects.push(summary)),
    processes: {
      find: async (program) => (nameOf(program) in programs ? `/usr/bin/${nameOf(program)}` : undefined),
      query,
      async change(argv, { mayFail } = {}) {
        effects.push(`run ${argv.join(' ')}`);
        const result = await query(argv);
        if (result.status !== 0 && !mayFail) throw failed('command-failed', `${argv.join(' ')} failed.`);
        return result;
      },
      startDetached: async (argv) => void effects.push(`start ${argv.join(' ')}`),
      signal: async (pid, signal) => void effects.push(`send ${signal} to process ${pid}`),
    },
    network: {
      request: async ({ url }) => refuse(new URL(url).host),
      stream: ({ url }) => refuse(new URL(url).host),
      open: async ({ url }) => refuse(new URL(url).host),
      grpc: async ({ socket }) => refuse(socket),
      connect: async (target) => refuse('path' in target ? target.path : `${target.host}:${target.port}`),
      servedCertificate: async (host, port) => refuse(`${host}:${port}`),
      lookup: async (name) => unknownName(name),
      resolveAt: async (_server, name) => unknownName(name),
      addresses: () => [
        { interface: 'lo', address: '127.0.0.1', family: 4, cidr: '127.0.0.1/8' },
        { interface: 'eth0', address: '192.0.2.10', family: 4, cidr: '192.0.2.10/24' },
      ],
      listenError: async () => undefined,
      ...options.network,
    },
    clock: virtualClock(now, stopper.signal),
    machine: {
      hostname: 'node1',
      uid: 0,
      pid: 4242,
      self: ['nodeboot'],
      cpus: 2,
      architecture: 'amd64',
      workingDirectory: '/root',
      environment: {},
      ...options.machine,
    },
    isPreview: false,
    settle: (wait) => wait(),
    lock: async () => ({ taken: true }),
  };
}

/** The content of /proc/net/route on a host whose default route is through eth0 in 192.0.2.0/24. */
export const DEFAULT_ROUTES = [
  'Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT',
  'eth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0',
  'eth0\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0',
].join('\n');

/** A workplace that keeps what it is told. */
export function fakeContext<H extends Host = FakeHost>(host: H = fakeHost() as Host as H) {
  const told = { findings: [] as Finding[], reasons: [] as Finding[], progressLines: [] as string[] };
  return {
    host,
    ...told,
    report: (finding) => void told.findings.push(finding),
    waiting: (reason) => void told.reasons.push(reason),
    progress: (text) => void told.progressLines.push(text),
  } satisfies Context & typeof told;
}
