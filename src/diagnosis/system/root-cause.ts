// An error such as EAGAIN or ENOSPC says what kind of thing ran out, and not which one. The host can be asked.
import type { Host } from '../../host/host.ts';
import type { Finding } from '../../model/finding.ts';
import { fullDisk, lostImageFiles, refusingPath } from './disks.ts';
import { daemonTaskLimit, inotifyLimit, memoryLimit, openFileLimit, taskLimit } from './limits.ts';
import { leakedAddresses } from './pod-addresses.ts';

/** What was measured on this host. */
export type RootCause = Pick<Finding, 'cause' | 'evidence' | 'remedies'>;

type Measure = (host: Host, errorText: string) => Promise<RootCause | undefined>;

/** runc or a shim that gets no thread or no memory may die before it says so. */
const SILENT_EXIT =
  /did not terminate successfully|signal: aborted|ttrpc: closed|failed to start shim.*(exit status|signal:|\bEOF\b)|OCI runtime create failed.*\bEOF\b/;

const MEASURES: [RegExp, Measure][] = [
  [/resource temporarily unavailable|pthread_create|new OS thread|newosproc|can(no|')t fork/i, taskLimit],
  [/no space left on device|disk quota exceeded/i, fullDisk],
  [/(inotify|fsnotify|(?<![\w-])watch(er)?\b(?!-)).*(too many open files|no space left on device)/i, inotifyLimit],
  [/too many open files/i, openFileLimit],
  [/read-only file system|permission denied|operation not permitted/i, refusingPath],
  [/cannot allocate memory|out of memory|oom-?kill|signal: killed/i, memoryLimit],
  [/(snapshot|blob|content digest).*(no such file|not found|does not exist)/is, lostImageFiles],
  [/no IP addresses available/, leakedAddresses],
];

/** In a workload's error, any other path is inside its container, unless the runtime was making it to mount it. */
const CONTAINER_PATH =
  /(?<=^|[\s"'=])(?<!failed to mkdir ")\/(?!var\/lib\/(containerd|containers|kubelet|cni)\/|var\/log\/pods\/|opt\/cni\/)[^\s"':]+/gm;

/** Adds what this host shows about the system error that a finding quotes. The finding has to be about this host. */
export async function withRootCause(host: Host, finding: Finding, { isWorkload = false } = {}): Promise<Finding> {
  const quoted = [finding.cause, ...finding.evidence.flatMap(({ lines }) => lines)].join('\n');
  const errorText = isWorkload ? quoted.replace(CONTAINER_PATH, '') : quoted;
  for (const [pattern, measure] of MEASURES) {
    const found = pattern.test(errorText) ? await measure(host, errorText) : undefined;
    if (found) return addRootCause(finding, found);
  }
  return SILENT_EXIT.test(errorText) ? withLimitsHit(host, finding) : finding;
}

/** The kernel's counters do not say when a limit was hit, so each is only a candidate beside the finding's own. */
async function withLimitsHit(host: Host, finding: Finding): Promise<Finding> {
  const hit = (await Promise.all([daemonTaskLimit(host), memoryLimit(host)])).flatMap((one) => one ?? []);
  return withCauses(finding, hit);
}

/** The root cause's fix replaces the finding's guesses, but the way to the log stays. */
export function addRootCause(finding: Finding, found: RootCause): Finding {
  const looks = finding.remedies.filter(({ kind }) => kind === 'inspect' || kind === 'read-log');
  return withCauses({ ...finding, remedies: looks }, [found]);
}

function withCauses(finding: Finding, found: RootCause[]): Finding {
  return {
    ...finding,
    cause: [finding, ...found].map(({ cause }) => cause).join(' '),
    evidence: [finding, ...found].flatMap(({ evidence }) => evidence),
    remedies: [...found, finding].flatMap(({ remedies }) => remedies),
  };
}
