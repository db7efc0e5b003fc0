// Controllers and kubelets say in events what they cannot do.
import type { Event } from 'kubernetes-types/core/v1';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { groupBy, type ClusterView } from './cluster-view.ts';

const EVENTS = { apiVersion: 'v1', kind: 'Event' };
const MAX_EVENTS = 1000;
const MAX_FINDINGS = 10;
const RECENT_MS = 120_000;
/** A kubelet reports these at each start, and a controller retries a conflict at once. */
const HARMLESS = /^(InvalidDiskCapacity|CgroupV1|Rebooted|PossibleMemoryBackedVolumesOnDisk):|object has been modified/;

export function timeOf({ series, lastTimestamp, eventTime }: Event): number {
  return Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? '');
}

/** Newest first. A kubelet's credential cannot list events. */
export async function listEvents({ api, scope }: ClusterView, fieldSelector = 'type=Warning'): Promise<Event[]> {
  const events = scope === 'node' ? [] : await api.list<Event>(EVENTS, { fieldSelector, limit: MAX_EVENTS });
  return events.toSorted((one, other) => timeOf(other) - timeOf(one));
}

/** Warnings that keep coming about any other object than a pod, whose own state is examined. */
export function explainRepeatedWarnings({ host }: ClusterView, events: Event[]): Finding[] {
  const repeated = events.filter((event) => {
    const { involvedObject, reason, message, count, series } = event;
    const isOwn = involvedObject.kind !== 'Pod' && reason !== 'FailedCreate' && !HARMLESS.test(`${reason}: ${message}`);
    return isOwn && (series?.count ?? count ?? 1) > 1 && host.clock.now() - timeOf(event) < RECENT_MS;
  });
  return groupBy(repeated, ({ reason }) => reason)
    .slice(0, MAX_FINDINGS)
    .map(([{ involvedObject, reason, message = '' }]) => {
      const { kind = '', namespace, name = '' } = involvedObject;
      const cause = `The ${kind} ${namespace ? `${namespace}/` : ''}${name} keeps getting the warning ${reason}: ${message.slice(0, 500).replace(/\.$/, '')}.`;
      const describe = adminKubectl(...(namespace ? ['-n', namespace] : []), 'describe', kind.toLowerCase(), name);
      return warningFinding('warning-event-repeats', cause, {
        evidence: [{ source: `an event of ${name}`, lines: [message] }],
        remedies: [advice('Correct the cause that Kubernetes reports.'), inspect(...describe)],
      });
    });
}
