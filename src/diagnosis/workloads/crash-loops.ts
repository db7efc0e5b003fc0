import type { ContainerStatus, Pod } from 'kubernetes-types/core/v1';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import {
  describeGroup,
  evidenceIfAny,
  groupPods,
  kubectl,
  lastLines,
  type ClusterView,
  type PodGroup,
} from './cluster-view.ts';
import { isSidecar } from './init-containers.ts';

/** What systemd, s6-overlay, BusyBox's init, runit and OpenRC print when they are not PID 1. */
const NOT_PID_1 =
  /alternative telinit implementation|^(tel)?init: required argument missing|(run|running|started) as (pid ?1|process (no |number )?(1|one))\b|not (been )?booted with systemd|--user argument required|openrc did not boot|not (running as )?pid ?1\b/i;
/** A container that has lasted this long since its last crash has recovered. */
const RECOVERED_MS = 60_000;

export function explainCrashLoops(view: ClusterView, pods: Pod[]): Promise<Finding[]> {
  const now = view.host.clock.now();
  // A static pod of this node has been looked at already, and more closely.
  const isOwn = ({ metadata, spec }: Pod): boolean =>
    metadata?.labels?.tier === 'control-plane' && spec?.nodeName === view.nodeName;
  const crashing = pods.filter((pod) => !isOwn(pod) && !pod.metadata?.deletionTimestamp && crashingContainer(pod, now));
  return Promise.all(groupPods(crashing).map((group) => explain(view, group, now)));
}

function crashingContainer({ spec, status }: Pod, now: number): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ state, lastState, restartCount }) => {
    if (state?.waiting?.reason === 'CrashLoopBackOff') return true;
    // One that is never restarted is of interest only where it may have been an init without its PID 1.
    if (state?.terminated?.exitCode) return restartCount > 0 || spec?.shareProcessNamespace || spec?.hostPID;
    const ended = state?.terminated ?? lastState?.terminated;
    const isRecent = now - Date.parse(ended?.finishedAt ?? '') < RECOVERED_MS;
    return restartCount >= 2 && isRecent && ended?.reason !== 'Unknown' && status.phase === 'Running';
  });
}

async function explain(view: ClusterView, group: PodGroup, now: number): Promise<Finding> {
  const { pod } = group;
  const container = crashingContainer(pod, now) as ContainerStatus;
  const log = await lastLines(view, pod, container);
  const evidence = evidenceIfAny(log);
  const logHint: Remedy = { kind: 'inspect', argv: kubectl(pod, ['logs'], '-c', container.name) };
  const subject = `The container ${container.name} of the pod ${describeGroup(group)}`;
  if (log.lines.some((line) => NOT_PID_1.test(line))) {
    const [why, fix] = whoIsPid1(pod);
    const cause = `${subject} runs its own init system, which works only as PID 1, but ${why}.`;
    return warningFinding('workload-init-not-pid-1', cause, { evidence, remedies: [advice(fix), logHint] });
  }

  const ended = container.state?.terminated ?? container.lastState?.terminated;
  const how = `${subject} keeps exiting, last with status ${ended?.exitCode} (${ended?.reason})`;
  const finished = (pod.spec?.initContainers ?? []).map(({ name }) => name).filter((name) => !isSidecar(pod, name));
  if (finished.length === 0) return warningFinding('workload-crash-loop', `${how}.`, { evidence, remedies: [logHint] });
  const cause = `${how}. Its init containers (${finished.join(', ')}) have finished, and do not run again when a container restarts.`;
  return warningFinding('workload-crash-after-init', cause, {
    evidence,
    remedies: [
      runInitAgain(pod),
      advice("Move steps that must run before every start into the container's own command."),
      logHint,
    ],
  });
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
