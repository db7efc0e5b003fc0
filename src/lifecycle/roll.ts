// The one way in which a static pod that is in use is replaced or restarted.
import type { Pod } from 'kubernetes-types/core/v1';
import { CriClient } from '../cri/client.ts';
import { POD_UID_LABEL, type Container } from '../cri/types.ts';
import { askProbe, readManifest, type Manifest } from '../diagnosis/components/manifest.ts';
import { containersOf, listSystemPods } from '../diagnosis/components/pods.ts';
import { startWatching } from '../diagnosis/watch.ts';
import { waitFor, type Pending, type Wait } from '../host/wait.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { manifestPath, type StaticPodName } from '../model/paths.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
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
const POLL_MS = 200;
/** From a sandbox's end until the kubelet has noted it. */
const KUBELET_TURNAROUND_MS = 700;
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

interface Roll extends Replacement {
  name: StaticPodName;
  /** Waits while looking for the cause of a failure. */
  wait(this: void, what: string, until: Wait['until']): Promise<void>;
  /** Cuts the grace period of old containers short, once they have stopped answering. */
  hasten(this: void, containers: Container[]): Promise<void>;
}

function asInterim(manifest: string): string {
  const pod = tryFromYaml(manifest) as Pod;
  const annotations = { ...pod.metadata?.annotations, 'nodeboot/interim': 'true' };
  return toYaml({ ...pod, metadata: { ...pod.metadata, annotations } });
}

/**
 * A kubelet that gets a new pod while the old one is ending looks at it again only after 10 to 15 s. So the old one is
 * ended by a marked copy of the new manifest, which would work too if this run were killed. The kubelet does the
 * ending, so a manifest that it refuses costs no downtime.
 */
async function endOldPod(work: Work, { name, knownUid, wait, hasten }: Roll, manifest: string): Promise<void> {
  const cri = runtimeOf(work);
  const readySandboxes = async (): Promise<string[]> =>
    (await listSystemPods(cri)).sandboxes
      .filter(({ ready, uid, labels }) => ready && uid !== knownUid && labels['component'] === name)
      .map(({ id }) => id);
  const old = await readySandboxes();
  if (old.length === 0) return;
  await work.host.files.write(manifestPath(name), asInterim(manifest), MANIFEST_MODE);
  await wait(`the old ${name} to end`, async () => {
    await hasten((await runningContainers(cri, name)).filter(({ sandboxId }) => old.includes(sandboxId)));
    return !(await readySandboxes()).some((id) => old.includes(id));
  });
  await work.host.clock.sleep(KUBELET_TURNAROUND_MS);
  // The kubelet tells the API of a new pod before it starts it, and an API server without its etcd keeps it 34 s.
  if (name === 'etcd') await stop(work, 'kube-apiserver', await runningContainers(cri, 'kube-apiserver'));
}

async function newPodWorks(work: Work, { name, knownUid, hasten }: Roll, written: Manifest): Promise<true | Pending> {
  const { current, former } = containersOf(await listSystemPods(runtimeOf(work)), name, written);
  const running = [...current, ...former].filter((one) => one.name === name && one.state === 'running');
  const old = running.filter((one) => former.includes(one) && one.labels[POD_UID_LABEL] !== knownUid);
  await hasten(old);
  return running.length > 0 && old.length === 0 ? isWorking(work, name) : {};
}

/** Returns once the new pod works. */
export async function replaceStaticPod(work: Work, name: StaticPodName, replacement: Replacement): Promise<void> {
  const { host } = work;
  const { manifest } = replacement;
  const oldProbeUrl = (await readManifest(host, name))?.probeUrl;
  const watch = (await startWatching(work)).over([name]);
  const roll: Roll = {
    ...replacement,
    name,
    wait: (what, until) => waitFor(work, { what, timeoutMs: timeoutOf(work), intervalMs: POLL_MS, watch, until }),
    async hasten(containers) {
      if (containers.length > 0 && oldProbeUrl && !(await askProbe(host, oldProbeUrl)).ok)
        await stop(work, name, containers);
    },
  };
  if (manifest !== undefined) {
    await host.settle(() => endOldPod(work, roll, manifest));
    await host.files.write(manifestPath(name), manifest, MANIFEST_MODE);
  }
  const written = await readManifest(host, name);
  if (written) await roll.wait(name, () => newPodWorks(work, roll, written));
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
    intervalMs: POLL_MS,
    watch: (await startWatching(work)).over([name]),
    until: async () => (await isRunning()) && isWorking(work, name),
  });
  return stale.length > 0 || wasInBackOff;
}

function timeoutOf({ settings }: Work): number {
  return milliseconds(settings.timeouts.upgradeManifests);
}
