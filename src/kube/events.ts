import type { Event } from 'kubernetes-types/core/v1';
import { timestamp } from '../model/duration.ts';
import { redact } from '../model/secrets.ts';
import type { KubeClient } from './client.ts';
import { referenceTo } from './resources.ts';

export type NodeEvent = Required<Pick<Event, 'reason' | 'message'>> & { type: 'Normal' | 'Warning' };

const MAX_MESSAGE = 1024;

/** One Event for each reason, which counts its repetitions. `kubectl describe node` shows it. */
export async function postNodeEvent(
  api: Pick<KubeClient, 'get' | 'create' | 'replace'>,
  name: string,
  { message, ...event }: NodeEvent,
  now: number,
): Promise<void> {
  const metadata = { name: `${name.slice(0, 200)}.nodeboot-${event.reason.toLowerCase()}`, namespace: 'default' };
  const head = { apiVersion: 'v1', kind: 'Event', metadata } as const;
  const present = await api.get<Event>(referenceTo(head));
  const object: Event = {
    ...head,
    firstTimestamp: timestamp(now),
    ...present,
    ...event,
    // Kubelets give the name as the UID too.
    involvedObject: { kind: 'Node', name, uid: name },
    source: { component: 'nodeboot', host: name },
    message: redact(message).slice(0, MAX_MESSAGE),
    count: (present?.count ?? 0) + 1,
    lastTimestamp: timestamp(now),
  };
  await (present ? api.replace(object) : api.create(object));
}
