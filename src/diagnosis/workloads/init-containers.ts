import type { ContainerStatus, Pod } from 'kubernetes-types/core/v1';
import { describeDuration } from '../../model/duration.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import {
  describeGroup,
  evidenceIfAny,
  groupPods,
  kubectl,
  lastLines,
  type ClusterView,
  type PodGroup,
} from './cluster-view.ts';
import type { DnsState } from './dns.ts';

const STUCK_AFTER_MS = 10_000;
const DNS_SILENCE =
  /no servers could be reached|connection timed out|bad address|temporary failure in name resolution|lookup .{0,200}i\/o timeout|could not resolve/i;
const DNS_DENIAL = /NXDOMAIN|can't find|no such host|name or service not known/i;

export function explainStuckInInit(view: ClusterView, pods: Pod[], dns: DnsState): Promise<Finding[]> {
  const now = view.host.clock.now();
  const stuck = pods.filter((pod) => {
    const container = blockingContainer(pod);
    return container && describeState(container, now) !== undefined;
  });
  return Promise.all(groupPods(stuck).map((group) => explain(view, group, dns)));
}

export function isSidecar(pod: Pod, name: string): boolean {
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

async function explain(view: ClusterView, group: PodGroup, dns: DnsState): Promise<Finding> {
  const { pod } = group;
  const container = blockingContainer(pod) as ContainerStatus;
  const log = await lastLines(view, pod, container);
  const said = log.lines.join('\n');
  const how = describeState(container, view.host.clock.now());
  const cause = `The pod ${describeGroup(group)} is stuck in Init: its init container ${container.name} ${how}.`;
  const hints = !dns.works
    ? [`If ${container.name} waits for a name, fix cluster DNS first.`]
    : DNS_DENIAL.test(said)
      ? ['DNS answers that the name does not exist: create that Service, or correct its name or namespace.']
      : DNS_SILENCE.test(said)
        ? [
            'The pod cannot resolve a name. Check that the Service exists. If it does, a firewall on forwarded packets, a NetworkPolicy or a missing br_netfilter blocks its DNS queries.',
          ]
        : [`Provide what ${container.name} waits for. The pod's other containers start only once it has succeeded.`];
  return warningFinding('workload-stuck-in-init', `${cause} ${dns.summary}`, {
    evidence: evidenceIfAny(log),
    remedies: [...hints.map(advice), { kind: 'inspect', argv: kubectl(pod, ['logs'], '-c', container.name) }],
  });
}
