// The one way in which a running static pod is replaced or restarted.
import type { Pod } from 'kubernetes-types/core/v1';
import { POD_UID_LABEL, type Container, type Sandbox } from '../cri/types.ts';
import { askProbe, INTERIM_ANNOTATION, readPodManifest } from '../diagnosis/components/manifest.ts';
import { containersOf, listSystemPods } from '../diagnosis/components/pods.ts';
import { startWatching } from '../diagnosis/watch.ts';
import { waitFor, type Wait } from '../host/wait.ts';
import { editYaml } from '../merge/edit-yaml.ts';
import { milliseconds } from '../model/duration.ts';
import { toJson } from '../model/json.ts';
import { manifestPath, type StaticPodName } from '../model/paths.ts';
import { tryFromYaml } from '../model/yaml.ts';
import type { ControlPlaneContext } from '../node/context.ts';
import { restartKubelet } from '../node/kubelet/service.ts';
import { changedInputs, restarting, runningContainers } from '../node/loaded-inputs.ts';
import { MANIFEST_MODE } from '../node/static-pod.ts';
import { handOverAddress } from './hand-over.ts';
import { isWorking } from './health.ts';
import type { ChangeInput } from './input.ts';
import { podCgroups } from './pod-cgroups.ts';
import { previousPath } from './previous-files.ts';

/** Enough to finish a request or close a database. Left alone, an API server waits 30 s for its watchers. */
const GRACE_SECONDS: Record<StaticPodName, number> = {
  etcd: 10,
  'kube-apiserver': 2,
  'kube-controller-manager': 5,
  'kube-scheduler': 5,
};
const POLL_MS = 200;
/** Longer than the kubelet takes to read a manifest and wait out a pod's grace period. */
const TERMINATION_TIMEOUT_MS = 35_000;
/** The kubelet starts an exited container again within this time, unless the pod is in back-off. */
const RESTART_MS = 4000;

async function stop(context: ControlPlaneContext, name: StaticPodName, containers: Container[]): Promise<void> {
  await Promise.all(containers.map(({ id }) => context.cri.stopContainer(id, GRACE_SECONDS[name])));
}

interface Replacement {
  manifest: string;
  /** The pod that this manifest gave before, which may never have terminated. */
  knownUid?: string;
}

interface Roll extends Replacement {
  name: StaticPodName;
  oldProbeUrl?: string;
}

async function watchedWait(
  context: ControlPlaneContext,
  name: StaticPodName,
): Promise<(what: string, until: Wait['until']) => Promise<void>> {
  const watch = (await startWatching(context)).over([name]);
  const timeoutMs = milliseconds(context.settings.timeouts.upgradeManifests);
  return (what, until) => waitFor(context, { what, timeoutMs, intervalMs: POLL_MS, watch, until });
}

/** Cuts the grace period of old containers short, once they have stopped answering. */
async function stopIfNotServing(
  context: ControlPlaneContext,
  { name, oldProbeUrl }: Roll,
  containers: Container[],
): Promise<boolean> {
  if (containers.length === 0) return true;
  if (!oldProbeUrl || (await askProbe(context.host, oldProbeUrl)).ok) return false;
  await stop(context, name, containers);
  return true;
}

async function writeManifest(
  { host: { files } }: ControlPlaneContext,
  name: StaticPodName,
  text: string,
): Promise<void> {
  await files.write(manifestPath(name), text, (await files.stat(manifestPath(name)))?.mode ?? MANIFEST_MODE);
}

function asInterim(manifest: string): string {
  const pod = tryFromYaml(manifest) as Pod;
  const annotations = { ...pod.metadata?.annotations, [INTERIM_ANNOTATION]: 'true' };
  return editYaml(manifest, toJson({ ...pod, metadata: { ...pod.metadata, annotations } }));
}

/**
 * A kubelet that gets a new pod while the old one is terminating looks at it again only after 10 to 15 s. So the old
 * pod is terminated first, by writing an annotated copy of the new manifest, which would also work if this run were
 * killed. A manifest that the kubelet refuses terminates nothing. Returns the sandboxes that are still running.
 */
async function terminateOldPod(context: ControlPlaneContext, roll: Roll): Promise<string[]> {
  const { clock, files } = context.host;
  const { name, manifest, knownUid } = roll;
  const readySandboxes = async (): Promise<Sandbox[]> =>
    (await listSystemPods(context.cri)).sandboxes.filter(
      ({ ready, uid, labels }) => ready && uid !== knownUid && labels['component'] === name,
    );
  const sandboxes = await readySandboxes();
  let old = sandboxes.map(({ id }) => id);
  if (old.length === 0) return old;
  const cgroups = await podCgroups(
    files,
    sandboxes.map(({ uid }) => uid),
  );

  const wait = await watchedWait(context, name);
  await writeManifest(context, name, asInterim(manifest));
  let giveUpAt = clock.elapsed() + TERMINATION_TIMEOUT_MS;
  await wait(`the old ${name} to terminate`, async () => {
    const running = (await runningContainers(context.cri, name)).filter(({ sandboxId }) => old.includes(sandboxId));
    if (await stopIfNotServing(context, roll, running)) giveUpAt = Math.min(giveUpAt, clock.elapsed() + RESTART_MS);
    old = (await readySandboxes()).flatMap(({ id }) => (old.includes(id) ? id : []));
    // Removing the pod's cgroup is the last thing that the kubelet does for it.
    const hasCgroup = (await Promise.all(cgroups.map((path) => files.exists(path)))).includes(true);
    return (old.length === 0 && !hasCgroup) || clock.elapsed() > giveUpAt;
  });
  return old;
}

/** A kubelet that has not reached the API server since its start terminates no pod. A restarted one starts the next. */
async function forceTermination(context: ControlPlaneContext, name: StaticPodName, sandboxes: string[]): Promise<void> {
  await stop(context, name, await runningContainers(context.cri, name));
  await restartKubelet(context);
  for (const id of sandboxes) await context.cri.stopSandbox(id);
}

/** The running containers that the manifest on disk gave, and those that an earlier one did. */
async function oldAndNewContainers(
  context: ControlPlaneContext,
  name: StaticPodName,
  knownUid?: string,
): Promise<{ latest: Container[]; old: Container[] }> {
  const manifest = await readPodManifest(context.host, name);
  if (!manifest) return { latest: [], old: [] };
  const { current, former } = containersOf(await listSystemPods(context.cri), name, manifest);
  const running = [...current, ...former].filter((one) => one.name === name && one.state === 'running');
  const old = running.filter((one) => former.includes(one) && one.labels[POD_UID_LABEL] !== knownUid);
  return { latest: running.filter((one) => !old.includes(one)), old };
}

/** Returns once the new pod works. */
async function replaceStaticPod(
  context: ControlPlaneContext,
  name: StaticPodName,
  replacement: Replacement,
): Promise<void> {
  const { host } = context;
  const roll: Roll = { ...replacement, name, oldProbeUrl: (await readPodManifest(host, name))?.probeUrl };
  let stillRunning: string[] = [];
  await host.settle(async () => void (stillRunning = await terminateOldPod(context, roll)));
  // The kubelet reports a new pod before it starts it, and an API server without etcd takes 34 s to fail that request.
  if (name === 'etcd') await stop(context, 'kube-apiserver', await runningContainers(context.cri, 'kube-apiserver'));
  let wait = await watchedWait(context, name);
  await writeManifest(context, name, roll.manifest);
  if (stillRunning.length > 0) {
    await forceTermination(context, name, stillRunning);
    // The old kubelet's exit is no evidence against the new pod.
    wait = await watchedWait(context, name);
  }
  await wait(name, async () => {
    const { latest, old } = await oldAndNewContainers(context, name, roll.knownUid);
    await stopIfNotServing(context, roll, old);
    return latest.length > 0 && old.length === 0 && isWorking(context, name);
  });
}

/** Returns once the pod works, and tells whether anything had to restart. */
export async function refreshStaticPod(
  context: ControlPlaneContext,
  name: StaticPodName,
  { restart = false } = {},
): Promise<boolean> {
  const { host } = context;
  const isRunning = async (): Promise<boolean> => (await runningContainers(context.cri, name)).length > 0;
  const stale = restart ? await runningContainers(context.cri, name) : [];
  await stop(context, name, stale);

  let wasInBackOff = false;
  const deadline = host.clock.elapsed() + RESTART_MS;
  await waitFor(context, {
    what: `${name} to start`,
    timeoutMs: Infinity,
    until: async () => (await isRunning()) || (wasInBackOff = host.clock.elapsed() > deadline),
  });
  // A back-off lasts up to five minutes, and a restart of the kubelet ends it.
  if (wasInBackOff) await restartKubelet(context);

  const wait = await watchedWait(context, name);
  await wait(name, async () => (await isRunning()) && isWorking(context, name));
  return stale.length > 0 || wasInBackOff;
}

/**
 * Makes the pod run from its files on disk, or from a new `manifest`, and returns once it is healthy. It restarts only
 * if a file that it has read has changed, and it finishes a replacement that a killed run began.
 */
export async function convergeRunningPod(
  context: ControlPlaneContext<ChangeInput>,
  name: StaticPodName,
  manifest?: string,
): Promise<boolean> {
  const { files } = context.host;
  const path = manifestPath(name);
  const changed = await changedInputs(context, name);
  if (manifest === undefined && changed.length === 0) return refreshStaticPod(context, name);

  const text = manifest ?? (await files.read(path)) ?? '';
  const knownUid =
    text === (await files.read(previousPath(path))) ? context.input.change.previous?.podUids[name] : undefined;
  const isUnfinished = async (): Promise<boolean> => {
    const { latest, old } = await oldAndNewContainers(context, name, knownUid);
    return changed.includes(path) && (latest.length === 0 || old.length > 0);
  };
  const converge = async (): Promise<void> => {
    const isReplaced = manifest !== undefined || (await isUnfinished());
    if (isReplaced) await replaceStaticPod(context, name, { manifest: text, knownUid });
    // The pod of `knownUid` may never have terminated, and then it has not read its kubeconfig again.
    const restart = changed.some((one) => one !== path) && (!isReplaced || knownUid !== undefined);
    if (!isReplaced || restart) await refreshStaticPod(context, name, { restart });
  };
  if (name === 'etcd' || name === 'kube-apiserver') await handOverAddress(context);
  await restarting(context, name, converge, manifest === undefined ? [] : [path]);
  return true;
}
