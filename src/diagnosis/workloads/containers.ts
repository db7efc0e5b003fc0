import type { ContainerStatus, Pod } from 'kubernetes-types/core/v1';
import { describeDuration } from '../../model/duration.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import { parseLog } from '../logs/entries.ts';
import { exitMessage } from '../logs/exit-message.ts';
import { explainPods, kubectl, severityFor, type ClusterView, type Suspect } from './cluster-view.ts';
import type { DnsState } from './dns.ts';
import { PULL_FIX } from './not-running.ts';

/** What systemd, s6-overlay, BusyBox's init, runit and OpenRC print when they are not PID 1. */
const NOT_PID_1 =
  /alternative telinit implementation|^(tel)?init: required argument missing|(run|running|started) as (pid ?1|process (no |number )?(1|one))\b|not (been )?booted with systemd|--user argument required|openrc did not boot|not (running as )?pid ?1\b/i;
/** A container that has lasted this long since its last crash has recovered. */
const RECOVERED_MS = 60_000;
const TOKEN_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const READY_AFTER_MS = 45_000;
const STUCK_AFTER_MS = 10_000;
const DNS_TIMEOUT =
  /no servers could be reached|connection timed out|bad address|temporary failure in name resolution|lookup .{0,200}i\/o timeout|could not resolve/i;
const DNS_NOT_FOUND = /NXDOMAIN|can't find|no such host|name or service not known/i;

export function explainCrashLoops(view: ClusterView, pods: Pod[]): Promise<Finding[]> {
  const now = view.host.clock.now();
  // A static pod of this node is already covered by the static-pods area.
  const isOwn = ({ metadata, spec }: Pod): boolean =>
    metadata?.labels?.tier === 'control-plane' && spec?.nodeName === view.nodeName;
  const candidates = pods.filter((pod) => !isOwn(pod) && !pod.metadata?.deletionTimestamp);
  return explainPods(view, candidates, (pod) => crashingContainer(pod, now), explainCrash);
}

/** CoreDNS, kube-proxy or the pod network's pods that run, but have long failed their readiness probe. */
export function explainNeverReady(view: ClusterView, pods: Pod[]): Promise<Finding[]> {
  const unready = (pod: Pod): ContainerStatus | undefined =>
    pod.status?.containerStatuses?.find(
      ({ ready, state }) =>
        !ready && view.host.clock.now() - Date.parse(state?.running?.startedAt ?? '') > READY_AFTER_MS,
    );
  const needed = pods.filter(
    (pod) =>
      severityFor(view, pod) === 'error' &&
      pod.metadata?.labels?.tier !== 'control-plane' &&
      !pod.metadata?.deletionTimestamp,
  );
  return explainPods(view, needed, unready, ({ container, title, log }) => {
    const said =
      log.lines.findLast((line) => /error|fail|timeout|unauthorized|forbidden/i.test(line)) ?? log.lines.at(-1);
    const cause = `The container ${container.name} of the pod ${title} runs, but does not become ready${said ? `: ${said}` : ''}.`;
    const fix =
      'If it cannot reach the API server, check the firewall for forwarded packets. If it is refused, check its ServiceAccount and roles.';
    return warningFinding('workload-not-ready', cause, { remedies: [advice(fix)] });
  });
}

export function crashingContainer({ spec, status }: Pod, now: number): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ state, lastState, restartCount }) => {
    if (state?.waiting?.reason === 'CrashLoopBackOff') return true;
    const last = state?.terminated ?? lastState?.terminated;
    if (state?.terminated?.reason === 'OOMKilled' && restartCount > 0) return true;
    // One that is never restarted is of interest only where it may have been an init without its PID 1.
    if (state?.terminated?.exitCode) return restartCount > 0 || spec?.shareProcessNamespace || spec?.hostPID;
    const isRecent = now - Date.parse(last?.finishedAt ?? '') < RECOVERED_MS;
    return restartCount >= 2 && isRecent && last?.reason !== 'Unknown' && status.phase === 'Running';
  });
}

function explainCrash({ pod, container, title, log }: Suspect): Finding {
  const subject = `The container ${container.name} of the pod ${title}`;
  if (log.lines.some((line) => NOT_PID_1.test(line))) {
    const [why, fix] = whoIsPid1(pod);
    const cause = `${subject} runs its own init system, which works only as PID 1, but ${why}.`;
    return warningFinding('workload-init-not-pid-1', cause, { remedies: [advice(fix)] });
  }

  const ended = container.state?.terminated ?? container.lastState?.terminated;
  const said = ended?.reason === 'StartError' ? ended.message : exitMessage(parseLog(log.lines))?.text;
  const limit = pod.spec?.containers.find(({ name }) => name === container.name)?.resources?.limits?.['memory'];
  const atLimit = ended?.reason === 'OOMKilled' && limit ? `, at its memory limit of ${limit}` : '';
  const how = `${subject} keeps exiting, last with status ${ended?.exitCode} (${ended?.reason}${atLimit})${said ? `: ${said.replace(/\.$/, '')}` : ''}`;
  const noToken = said?.includes(TOKEN_DIR) ? whyNoToken(pod, container.name) : undefined;
  if (noToken) {
    const cause = `${how}. Its ServiceAccount's token is not mounted, since ${noToken.why}.`;
    return warningFinding('workload-crash-loop', cause, { remedies: [advice(`${noToken.fix} Then delete the pod.`)] });
  }
  const finished = (pod.spec?.initContainers ?? []).map(({ name }) => name).filter((name) => !isSidecar(pod, name));
  const fix = advice(ended?.reason === 'OOMKilled' ? 'Raise its memory limit.' : 'Correct the error in its log.');
  if (finished.length === 0) return warningFinding('workload-crash-loop', `${how}.`, { remedies: [fix] });
  const cause = `${how}. Its init containers (${finished.join(', ')}) have finished, and do not run again when a container restarts.`;
  const move = advice("Move steps that must run before every start into the container's own command.");
  return warningFinding('workload-crash-after-init', cause, { remedies: [runInitAgain(pod), move] });
}

/** Admission adds the mount, and names a ServiceAccount if the pod does not. Undefined if it is mounted. */
function whyNoToken({ spec }: Pod, name: string): { why: string; fix: string } | undefined {
  const mounts = spec?.containers.find((one) => one.name === name)?.volumeMounts ?? [];
  if (mounts.some(({ mountPath }) => mountPath.startsWith(TOKEN_DIR))) return undefined;
  const field = 'automountServiceAccountToken';
  if (spec?.[field] === false) return { why: `the pod has ${field}: false`, fix: 'Remove that field.' };
  return {
    why: `the API server's ServiceAccount admission plugin is off, or the ServiceAccount has ${field}: false`,
    fix: 'Take ServiceAccount out of --disable-admission-plugins, or remove that field.',
  };
}

function whoIsPid1({ spec }: Pod): [why: string, fix: string] {
  const orElse = "or set the container's command to the program itself";
  if (spec?.shareProcessNamespace) {
    return [
      'with shareProcessNamespace, PID 1 is the pause process',
      `Remove shareProcessNamespace from the pod, ${orElse}.`,
    ];
  }
  if (spec?.hostPID) return ["with hostPID, PID 1 is the host's init", `Remove hostPID from the pod, ${orElse}.`];
  return ['another process of the container starts it', `Have the entrypoint exec the init, ${orElse}.`];
}

function runInitAgain(pod: Pod): Remedy {
  const owner = pod.metadata?.ownerReferences?.find(({ controller }) => controller);
  const text = 'Only a new pod runs them again.';
  return owner && owner.kind !== 'Node'
    ? command(`${text} Delete this one, and its ${owner.kind} creates another:`, ...kubectl(pod, ['delete', 'pod']))
    : advice(
        `${text} This pod has no controller, so delete it and create it again: kubectl replace --force -f ITS-MANIFEST.`,
      );
}

export function explainStuckInInit(view: ClusterView, pods: Pod[], dns: DnsState): Promise<Finding[]> {
  const now = view.host.clock.now();
  const stuck = (pod: Pod): ContainerStatus | undefined => {
    const container = blockingContainer(pod);
    return container && describeState(container, now) ? container : undefined;
  };
  return explainPods(view, pods, stuck, ({ container, title, log }) => {
    const cause = `The pod ${title} is stuck in Init: its init container ${container.name} ${describeState(container, now)}.`;
    if (/Image/.test(container.state?.waiting?.reason ?? ''))
      return warningFinding('workload-stuck-in-init', cause, { remedies: [advice(PULL_FIX)] });
    const remedies = [advice(fixForStuck(container.name, log.lines.join('\n'), dns))];
    return warningFinding('workload-stuck-in-init', `${cause} ${dns.summary}`.trim(), { remedies });
  });
}

function isSidecar(pod: Pod, name: string): boolean {
  return pod.spec?.initContainers?.find((container) => container.name === name)?.restartPolicy === 'Always';
}

/** Init containers run one after another, so the first that is not done holds up the rest. */
function blockingContainer(pod: Pod): ContainerStatus | undefined {
  if (pod.status?.phase !== 'Pending' || pod.metadata?.deletionTimestamp) return undefined;
  return pod.status.initContainerStatuses?.find(({ name, state, started }) =>
    isSidecar(pod, name) ? !started : state?.terminated?.exitCode !== 0,
  );
}

/** Undefined if it is running normally. */
function describeState({ state, lastState, restartCount }: ContainerStatus, now: number): string | undefined {
  const ended = state?.terminated ?? lastState?.terminated;
  if (ended) return `${restartCount > 0 ? 'keeps failing' : 'has failed'} with exit status ${ended.exitCode}`;
  if (state?.running) {
    const ms = now - Date.parse(state.running.startedAt ?? '');
    return ms >= STUCK_AFTER_MS ? `has not finished in ${describeDuration(ms)}` : undefined;
  }
  const { reason, message } = state?.waiting ?? {};
  return reason && reason !== 'PodInitializing'
    ? `cannot start (${[reason, message].filter(Boolean).join(': ')})`
    : undefined;
}

function fixForStuck(container: string, log: string, dns: DnsState): string {
  if (!dns.works) return `If ${container} waits for a name, fix cluster DNS first.`;
  if (DNS_NOT_FOUND.test(log))
    return 'DNS answers that the name does not exist: create that Service, or correct its name or namespace.';
  return DNS_TIMEOUT.test(log)
    ? 'The pod cannot resolve a name. Check that the Service exists. If it does, a firewall on forwarded packets, a NetworkPolicy or a missing br_netfilter blocks its DNS queries.'
    : `Provide what ${container} waits for. The pod's other containers start only once it has succeeded.`;
}
