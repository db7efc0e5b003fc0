// Reaches the hosts, and asks each what it is.
import type { Observer } from '../host/context.ts';
import { poll } from '../host/wait.ts';
import { LEASE_HOLDER_VARIABLE } from '../model/lease-holder.ts';
import { failed, Failure, refused } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { COPIES_DIR, PROGRAM_LINK } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import type { NodeStatus } from '../node/status.ts';
import type { ClusterContext } from './context.ts';
import { stopAt, tryEach } from './findings.ts';
import { copyProgram } from './program.ts';
import { programFailed, script, type RemoteHost } from './remote-host.ts';
import { lastLines } from './ssh.ts';

const CLUSTER_LOCK_FILE = '/run/nodeboot-cluster.lock';
const LOCK_TAKEN = 75;
const LEFTOVER_TIMEOUT_MS = 20 * 60_000;

async function readFacts(host: RemoteHost): Promise<void> {
  const result = await host.run(script('remote-facts.sh', PROGRAM_LINK, COPIES_DIR));
  const facts = [...result.stdout.matchAll(/nodeboot-fact (\w+) (.+)$/gm)].map(([, name = '', value]) => [name, value]);
  if (result.status === 0 && facts.length > 0) host.facts = Object.fromEntries(facts) as RemoteHost['facts'];
  else if (/sudo/.test(result.stderr)) {
    const how = /password/.test(result.stderr) ? 'sudo wants a password' : 'cannot use sudo';
    throw failed('sudo-refused', `The SSH user is not root, and ${how}.`, {
      evidence: [{ source: 'sudo', lines: lastLines(result.stderr) }],
      remedies: [advice('Log in as root, or add a line to /etc/sudoers: USER ALL=(ALL) NOPASSWD: ALL')],
    });
  } else throw programFailed('The login shell', result);
}

/** The groups of more than one. */
export function sameBy(hosts: RemoteHost[], keyOf: (host: RemoteHost) => string | undefined): RemoteHost[][] {
  const groups = new Map<string | undefined, RemoteHost[]>();
  for (const host of hosts) groups.set(keyOf(host), [...(groups.get(keyOf(host)) ?? []), host]);
  return [...groups].flatMap(([key, group]) => (key !== undefined && group.length > 1 ? [group] : []));
}

function counted(
  observer: Observer,
  what: string,
  hosts: RemoteHost[],
  work: (host: RemoteHost) => Promise<unknown>,
): Promise<Finding[]> {
  let done = 0;
  observer.progress(what);
  return tryEach(hosts, (host) => work(host).finally(() => observer.progress(`${what}: ${++done} of ${hosts.length}`)));
}

/** Returns why some cannot be reached. */
export async function reachHosts(context: ClusterContext, hosts = context.hosts): Promise<Finding[]> {
  const findings = await counted(context, 'connecting', hosts, readFacts);
  const twice = sameBy(hosts, ({ facts }) => facts?.identity).map((group) =>
    errorFinding('host-duplicate', `${group.map(({ entry }) => entry.ssh).join(' and ')} are the same host.`, {
      remedies: [advice('List it once.')],
    }),
  );
  stopAt(twice);
  return findings;
}

/** Keeps other `cluster` commands away, also while there is no cluster to keep a Lease in. */
export async function lockControlPlanes(context: ClusterContext, command: string): Promise<void> {
  const holder = `\`nodeboot ${command}\` from ${context.holder}`;
  const controlPlanes = context.hosts.filter((host) => host.isControlPlane && host.facts);
  stopAt(
    await tryEach(controlPlanes, async (host) => {
      const held = await host.hold(script('remote-lock.sh', CLUSTER_LOCK_FILE, holder));
      if ('release' in held) return context.cleanUps.push(held.release);
      if (held.status !== LOCK_TAKEN) throw programFailed(`Locking ${CLUSTER_LOCK_FILE}`, held);
      throw refused('cluster-busy', `${lastLines(held.stdout, 1).join()} is changing the cluster.`, {
        remedies: [advice('Wait for it to finish.')],
      });
    }),
  );
}

export async function readStatus(context: ClusterContext, host: RemoteHost): Promise<void> {
  const ask = (): ReturnType<typeof host.ask<NodeStatus>> => host.ask<NodeStatus>(['status', ...host.initSystemFlag]);
  const status = await ask().catch(async (error: unknown) => {
    if (!(error instanceof Failure) || error.findings[0]?.id !== 'host-cannot-run') throw error;
    await copyProgram(context.host, host, context.program);
    return ask();
  });
  if (!status.state) throw new Failure('failed', status.findings.filter(isError));
  host.status = status as RemoteHost['status'];
  // Its name may be known only now.
  for (const finding of status.findings) finding.hosts = [host.name];
}

/** A command outlives the run that started it, if that is killed, and `maintain` runs some. Any other is an operator's. */
async function readStatusWhenIdle(context: ClusterContext, host: RemoteHost): Promise<void> {
  await readStatus(context, host);
  const isOurs = async (pid: number): Promise<boolean> =>
    (await host.run(['grep', '-qa', `${LEASE_HOLDER_VARIABLE}=`, `/proc/${pid}/environ`])).status === 0;
  await poll(context, {
    what: `a command to finish on ${host.name}`,
    timeoutMs: LEFTOVER_TIMEOUT_MS,
    intervalMs: 1000,
    async until() {
      const pid = host.status?.runningPid;
      if (!pid) return true;
      if (await isOurs(pid)) return false;
      await readStatus(context, host);
      return [pid, undefined].includes(host.status?.runningPid);
    },
  });
  if (!host.status?.runningPid) return;
  throw refused('already-running', `Another nodeboot is running on this host, as process ${host.status.runningPid}.`, {
    remedies: [advice('Wait for it to finish.')],
  });
}

/** Of the hosts that were reached. Returns why some have none. */
export function readStatuses(context: ClusterContext, { whenIdle = false } = {}): Promise<Finding[]> {
  const read = whenIdle ? readStatusWhenIdle : readStatus;
  const reached = context.hosts.filter(({ facts }) => facts);
  return counted(context, 'asking the hosts', reached, (host) => read(context, host));
}
