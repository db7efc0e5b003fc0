// The one way in which a static pod that is in use is replaced or restarted.
import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL, type Container } from '../cri/types.ts';
import { askProbe, readManifest } from '../diagnosis/components/manifest.ts';
import { containersOf, listSystemPods } from '../diagnosis/components/pods.ts';
import { startWatching } from '../diagnosis/watch.ts';
import { waitFor, type Pending } from '../host/wait.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { manifestPath, type StaticPodName } from '../model/paths.ts';
import type { NodeWork } from '../node/context.ts';
import { KUBELET } from '../node/kubelet/service.ts';
import { runningContainers } from '../node/stale-pods.ts';
import { MANIFEST_MODE } from '../node/static-pod.ts';
import { isWorking } from './health.ts';

type Work = NodeWork<ControlPlaneSettings>;

/** Enough to finish a request or close a database. Left alone, an API server waits 30 s for its watchers. */
const GRACE_SECONDS: Record<StaticPodName, number> = {
  etcd: 10,
  'kube-apiserver': 2,
  'kube-controller-manager': 5,
  'kube-scheduler': 5,
};
/** The kubelet has read its manifests again by then, even if it missed the event. */
const RESCAN_MS = 25_000;
/** The kubelet starts an exited container again within this time, unless the pod is in back-off. */
const RESTART_MS = 4000;

function runtimeOf({ host, settings }: Work): CriClient {
  return new CriClient(host, settings.node.criSocket);
}

async function stop(work: Work, name: StaticPodName, containers: Container[]): Promise<void> {
  await Promise.all(containers.map(({ id }) => runtimeOf(work).stopContainer(id, GRACE_SECONDS[name])));
}

export interface Replacement {
  /** Absent where an earlier attempt wrote it. */
  manifest?: string;
  /** The pod that this manifest gave before, which may never have ended. */
  knownUid?: string;
}

/**
 * Returns once the new pod works. The kubelet ends the old one, so a manifest that it refuses costs no downtime; only
 * when the old one has stopped answering is the rest of its grace period cut short.
 */
export async function replaceStaticPod(
  work: Work,
  name: StaticPodName,
  { manifest, knownUid }: Replacement,
): Promise<void> {
  const { host } = work;
  const oldProbeUrl = (await readManifest(host, name))?.probeUrl;
  const watch = await startWatching(work);
  if (manifest !== undefined) await host.files.write(manifestPath(name), manifest, MANIFEST_MODE);
  const written = await readManifest(host, name);
  const overdueAt = host.clock.elapsed() + RESCAN_MS;

  const until = async (): Promise<true | Pending> => {
    if (!written) return {};
    const { current, former } = containersOf(await listSystemPods(runtimeOf(work)), name, written);
    const running = [...current, ...former].filter((one) => one.name === name && one.state === 'running');
    const old = running.filter((one) => former.includes(one) && one.labels[POD_UID_LABEL] !== knownUid);
    if (old.length === 0) return running.length > 0 ? isWorking(work, name) : {};
    const isLeaving = oldProbeUrl !== undefined && !(await askProbe(host, oldProbeUrl)).ok;
    if (isLeaving || host.clock.elapsed() > overdueAt) await stop(work, name, old);
    return {};
  };
  await waitFor(work, { what: name, timeoutMs: timeoutOf(work), intervalMs: 100, watch: watch.over([name]), until });
}

/** Restarts the containers that were created before `staleBeforeMs`, and returns once the pod works. */
export async function refreshStaticPod(work: Work, name: StaticPodName, staleBeforeMs = 0): Promise<boolean> {
  const { host, init } = work;
  const isRunning = async (): Promise<boolean> => (await runningContainers(runtimeOf(work), name)).length > 0;
  const stale = (await runningContainers(runtimeOf(work), name)).filter(({ createdMs }) => createdMs < staleBeforeMs);
  await stop(work, name, stale);

  let wasInBackOff = false;
  const patienceEnds = host.clock.elapsed() + RESTART_MS;
  await waitFor(work, {
    what: `${name} to start`,
    timeoutMs: Infinity,
    until: async () => (await isRunning()) || (wasInBackOff = host.clock.elapsed() > patienceEnds),
  });
  // A back-off lasts up to five minutes, and a new kubelet knows of none.
  if (wasInBackOff) await init.restart(KUBELET);

  await waitFor(work, {
    what: name,
    timeoutMs: timeoutOf(work),
    intervalMs: 100,
    watch: (await startWatching(work)).over([name]),
    until: async () => (await isRunning()) && isWorking(work, name),
  });
  return stale.length > 0 || wasInBackOff;
}

function timeoutOf({ settings }: Work): number {
  return milliseconds(settings.timeouts.upgradeManifests);
}
