import type { Lease } from 'kubernetes-types/coordination/v1';
import type { Node } from 'kubernetes-types/core/v1';
import { startWatching } from '../diagnosis/watch.ts';
import { waitFor, type Pending } from '../host/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { nodeRef } from '../kube/resources.ts';
import { canonicalAddress, familyOf } from '../model/addresses.ts';
import { milliseconds } from '../model/duration.ts';
import { refused } from '../model/failure.ts';
import type { StaticPodName } from '../model/paths.ts';
import type { ControlPlaneContext, NodeContext } from '../node/context.ts';
import { convergeKubeletService, isKubeletActive, KUBELET, restartKubelet } from '../node/kubelet/service.ts';
import { changedInputs, restarting, runningContainers } from '../node/loaded-inputs.ts';
import { handOverAddress } from './hand-over.ts';
import type { ChangeInput } from './input.ts';

const SETTLED_MS = 4000;
const LEASE_MS = 40_000;

/** The kubelet replaces static pods, so without it the old pod would keep running despite a new manifest. */
export async function requireKubelet(context: NodeContext): Promise<void> {
  if (await isKubeletActive(context)) return;
  throw refused('kubelet-not-running', 'The kubelet is not running, so the static pods cannot be restarted.', {
    remedies: [{ kind: 'enable-service', service: KUBELET }],
  });
}

/**
 * Restarts the kubelet if a file that it has read has changed, and returns once the new process stays up. Pods keep
 * running, and no API server is needed.
 */
export async function restartKubeletIfChanged(
  context: NodeContext<ChangeInput>,
  { hasNewVersion = false } = {},
): Promise<boolean> {
  if (!hasNewVersion && (await changedInputs(context, 'kubelet')).length === 0) return false;
  // A kubelet of another version restarts the static pods.
  if (hasNewVersion) await handOverAddress(context);
  await restarting(context, 'kubelet', async () => {
    if (hasNewVersion) await convergeKubeletService(context);
    await restartKubelet(context);
    context.input.change.kubeletRestartedAt = new Date(context.host.clock.now()).toISOString();
    const watch = await context.watch();
    await waitFor(context, {
      what: 'the kubelet',
      timeoutMs: milliseconds(context.settings.timeouts.kubeletHealthCheck),
      watch: watch.over([]),
      until: () => watch.kubeletIsUp(),
    });
  });
  return true;
}

export async function runningKubeletVersion(api: KubeClient, name: string): Promise<string | undefined> {
  return (await api.get<Node>(nodeRef(name)))?.status?.nodeInfo?.kubeletVersion;
}

/** Waits until the kubelet reports to the cluster: with this version and address, if they are given. */
export async function waitForNode(
  context: NodeContext<ChangeInput>,
  { version, address }: { version?: string; address?: string } = {},
): Promise<void> {
  const { host, settings } = context;
  const { change } = context.input;
  const { name } = settings.node;
  const api = await context.api();
  // A Node stays Ready long after its kubelet stops, whereas its Lease shows the last heartbeat.
  const restartedMs = Math.min(Date.parse(change.kubeletRestartedAt ?? '') || 0, host.clock.now());
  const sinceMs = Math.max(host.clock.now() - LEASE_MS, restartedMs);
  const leaseRef = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: 'kube-node-lease', name };
  const until = async (): Promise<true | Pending> => {
    const lease = await api.get<Lease>(leaseRef);
    if (!(Date.parse(lease?.spec?.renewTime ?? '') >= sinceMs)) return {};
    const { status } = (await api.get<Node>(nodeRef(name))) ?? {};
    const hasAddress = status?.addresses?.some(
      (one) => familyOf(one.address) && canonicalAddress(one.address) === canonicalAddress(address ?? one.address),
    );
    if (address && !hasAddress) return { progress: `its Node does not have ${address} yet` };
    const reported = status?.nodeInfo?.kubeletVersion;
    return version === undefined || reported === version || { progress: `it still reports ${reported}` };
  };
  await waitFor(context, {
    what: 'the kubelet to report to the cluster',
    timeoutMs: milliseconds(context.settings.timeouts.kubeletHealthCheck),
    intervalMs: 200,
    watch: (await startWatching(context)).over([]),
    until,
  });
}

/** A kubelet of another version treats each static pod as new, and recreates it shortly after starting. */
export async function waitUntilPodsSettle(context: ControlPlaneContext, names: StaticPodName[]): Promise<void> {
  const { clock } = context.host;
  const { cri } = context;
  let [last, sinceMs] = ['', clock.elapsed()];
  const until = async (): Promise<boolean> => {
    const running = await Promise.all(names.map((name) => runningContainers(cri, name)));
    const ids = running.flatMap((containers) => containers.map(({ id }) => id)).join();
    if (ids !== last) [last, sinceMs] = [ids, clock.elapsed()];
    return running.every(({ length }) => length === 1) && clock.elapsed() - sinceMs >= SETTLED_MS;
  };
  await waitFor(context, {
    what: 'the new kubelet to take over the static pods',
    timeoutMs: milliseconds(context.settings.timeouts.upgradeManifests),
    intervalMs: 250,
    watch: (await startWatching(context)).over(names),
    until,
  });
}
