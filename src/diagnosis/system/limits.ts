// The limits on the runtime and the kubelet. Every container's shim counts against the runtime's.
import { dirname } from 'node:path';
import type { Host } from '../../host/host.ts';
import { readMounts } from '../../host/mounts.ts';
import { listProcesses, type ProcessInfo } from '../../host/process-table.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { KUBELET_CONFIG } from '../../model/paths.ts';
import { describeBytes } from '../../model/quantity.ts';
import { advice } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { RootCause } from './root-cause.ts';

interface Usage {
  program: string;
  used: number;
  limit: number;
  /** The file that has the limit. */
  source: string;
  /** Whether the kernel has ever enforced it. */
  wasHit?: boolean;
}

const PROGRAMS = ['containerd', 'crio', 'dockerd', 'kubelet'];
const NEARLY = 0.9;
/** Starting one pod takes about this many threads or descriptors for a moment. */
const FOR_A_POD = 25;
/** Few programs in a cluster stay under this. */
const FEW_POD_TASKS = 256;

const isFull = ({ used, limit }: Usage): boolean => used >= Math.min(limit * NEARLY, limit - FOR_A_POD);

async function numberIn({ files }: Host, path: string, pattern = /^(\d+)/): Promise<number> {
  return Number(pattern.exec((await files.tryRead(path)) ?? '')?.[1]);
}

/** The oldest process of each, since a host also sees those inside its containers. */
async function daemons({ files }: Host): Promise<ProcessInfo[]> {
  const processes = (await listProcesses(files)).toSorted((one, other) => one.startTicks - other.startTicks);
  return PROGRAMS.flatMap((program) => processes.find(({ name }) => name === program) ?? []);
}

/** A process's cgroup directory and those above it, in the hierarchy that has this controller. */
async function cgroupsOf({ files }: Host, pid: number, controller: string): Promise<string[]> {
  const text = (await files.tryRead(`/proc/${pid}/cgroup`)) ?? '';
  const inV1 = new RegExp(`^\\d+:(?:.*,)?${controller}(?:,.*)?:(/.*)`, 'm').exec(text)?.[1];
  const path = inV1 ?? /^0::(\/.*)/m.exec(text)?.[1];
  const mount = (await readMounts(files)).findLast(({ type, superOptions }) =>
    inV1 ? type === 'cgroup' && superOptions.includes(controller) : type === 'cgroup2',
  );
  if (!mount || !path?.startsWith(mount.root)) return [];
  const upwards = (one: string): string[] => (one === '/' ? [''] : [one, ...upwards(dirname(one))]);
  return upwards(`/${path.slice(mount.root.length).replace(/^\//, '')}`).map((one) => mount.point + one);
}

async function usages(host: Host, of: (daemon: ProcessInfo) => Promise<Usage[]>): Promise<Usage[]> {
  return (await Promise.all((await daemons(host)).map(of))).flat().filter(({ limit }) => limit > 0);
}

function tasks(host: Host): Promise<Usage[]> {
  return usages(host, async ({ pid, name }) => {
    const inCgroups = (await cgroupsOf(host, pid, 'pids')).map(async (directory) => ({
      program: name,
      used: await numberIn(host, `${directory}/pids.current`),
      limit: await numberIn(host, `${directory}/pids.max`),
      source: `${directory}/pids.max`,
      wasHit: (await numberIn(host, `${directory}/pids.events`, /^max (\d+)/m)) > 0,
    }));
    const used = await numberIn(host, '/proc/loadavg', /\/(\d+)/);
    const inKernel = ['/proc/sys/kernel/pid_max', '/proc/sys/kernel/threads-max'].map(async (source) => ({
      program: 'This host',
      used,
      limit: await numberIn(host, source),
      source,
    }));
    return Promise.all([...inCgroups, ...inKernel]);
  });
}

function openFiles(host: Host): Promise<Usage[]> {
  return usages(host, async ({ pid, name }) => {
    const source = `/proc/${pid}/limits`;
    const used = (await host.files.list(`/proc/${pid}/fd`).catch(() => [])).length;
    return [{ program: name, used, limit: await numberIn(host, source, /^Max open files +(\d+)/m), source }];
  });
}

function reached(usage: Usage, what: string, fix: string, show: (amount: number) => string = String): RootCause {
  const { program, used, limit, source } = usage;
  return {
    cause: `${program} has a limit of ${show(limit)} ${what}, and uses ${show(used)}.`,
    evidence: [{ source, lines: [`${show(used)} of ${show(limit)}`] }],
    remedies: [advice(fix)],
  };
}

function tasksReached(usage: Usage): RootCause {
  const fix = usage.source.startsWith('/proc')
    ? `Raise the sysctl in ${usage.source}, or stop the program that has so many threads.`
    : `Remove the task limit (TasksMax, or pids.max) of ${usage.program}'s service or container, and restart it.`;
  return reached(usage, 'processes and threads', fix);
}

function openFilesReached(usage: Usage): RootCause {
  const fix = `Raise the open file limit (LimitNOFILE, or ulimit -n) of ${usage.program}'s service, and restart it.`;
  return reached(usage, 'open files', fix);
}

export async function daemonTaskLimit(host: Host): Promise<RootCause | undefined> {
  const usage = (await tasks(host)).find((one) => one.wasHit || isFull(one));
  return usage && tasksReached(usage);
}

export async function taskLimit(host: Host): Promise<RootCause | undefined> {
  const ofDaemon = await daemonTaskLimit(host);
  if (ofDaemon) return ofDaemon;
  const perPod = Number(dig(tryFromYaml(await host.files.tryRead(KUBELET_CONFIG)), 'podPidsLimit'));
  if (!(perPod > 0 && perPod < FEW_POD_TASKS)) return undefined;
  return {
    cause: `The kubelet's podPidsLimit allows each pod only ${perPod} processes and threads.`,
    evidence: [{ source: KUBELET_CONFIG, lines: [`podPidsLimit: ${perPod}`] }],
    remedies: [advice('Raise podPidsLimit in the KubeletConfiguration.')],
  };
}

/** Containers inherit the runtime's limit, so a low one counts even if the runtime itself stays under it. */
export async function openFileLimit(host: Host): Promise<RootCause | undefined> {
  const all = await openFiles(host);
  const usage = all.find(isFull) ?? all.find(({ limit }) => limit <= 1024);
  return usage && openFilesReached(usage);
}

export async function memoryLimit(host: Host): Promise<RootCause | undefined> {
  const all = await usages(host, async ({ pid, name }) => {
    const versions = [
      ['memory.current', 'memory.max', 'memory.events'],
      ['memory.usage_in_bytes', 'memory.limit_in_bytes', 'memory.oom_control'],
    ];
    const found = (await cgroupsOf(host, pid, 'memory')).slice(0, -1).flatMap((directory) =>
      versions.map(async ([current, max, events]) => ({
        program: name,
        used: await numberIn(host, `${directory}/${current}`),
        limit: await numberIn(host, `${directory}/${max}`),
        source: `${directory}/${max}`,
        wasHit: (await numberIn(host, `${directory}/${events}`, /^oom_kill (\d+)/m)) > 0,
      })),
    );
    return Promise.all(found);
  });
  // cgroup v1 shows no limit as a huge number.
  const usage = all.find(({ wasHit, limit }) => wasHit && limit < Number.MAX_SAFE_INTEGER);
  const fix = `Raise the memory limit (MemoryMax) of ${usage?.program}'s service, and restart it.`;
  return usage && reached(usage, 'of memory', fix, describeBytes);
}

export async function inotifyLimit(host: Host, errorText: string): Promise<RootCause | undefined> {
  const name = /no space left/.test(errorText) ? 'max_user_watches' : 'max_user_instances';
  const source = `/proc/sys/fs/inotify/${name}`;
  const limit = await numberIn(host, source);
  if (Number.isNaN(limit) || (name === 'max_user_instances' && (await openFiles(host)).some(isFull))) return undefined;
  return {
    cause: `Root's programs have used up fs.inotify.${name}, which is ${limit}.`,
    evidence: [{ source, lines: [String(limit)] }],
    remedies: [{ kind: 'persist-sysctl', key: `fs.inotify.${name}`, value: String(Math.max(limit * 8, 1024)) }],
  };
}

/** For doctor: limits that the next pod or connection would run into. */
export async function examineLimits(host: Host): Promise<Finding[]> {
  const source = '/proc/sys/net/netfilter/nf_conntrack_max';
  const [taskUsage, fileUsage, used, limit] = await Promise.all([
    tasks(host),
    openFiles(host),
    numberIn(host, source.replace('max', 'count')),
    numberIn(host, source),
  ]);
  const connections = [{ program: 'This host', used, limit, source }].filter((one) => one.limit > 0 && isFull(one));
  const found = [
    ...taskUsage.filter(isFull).slice(0, 1).map(tasksReached),
    ...fileUsage.filter(isFull).map(openFilesReached),
    ...connections.map((one) => reached(one, 'tracked connections', "Raise kube-proxy's conntrack.maxPerCore.")),
  ];
  return found.map(({ cause, ...details }) => errorFinding('limit-reached', cause, details));
}
