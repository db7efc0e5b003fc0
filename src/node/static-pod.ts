import type { Pod } from 'kubernetes-types/core/v1';
import { inEarlierOrder } from '../../templates/command-line.ts';
import { apiServerPod } from '../../templates/static-pods/apiserver.ts';
import { controllerManagerPod, FLEX_VOLUME_DIR, schedulerPod } from '../../templates/static-pods/controllers.ts';
import { etcdPod } from '../../templates/static-pods/etcd.ts';
import { TRUST_STORE_DIRS } from '../../templates/static-pods/mounts.ts';
import type { PodFacts } from '../../templates/static-pods/pod.ts';
import type { Host } from '../host/host.ts';
import { mountHolding, readMounts } from '../host/mounts.ts';
import { argumentValue, parseArguments } from '../model/arguments.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { dig, sameMeaning } from '../model/json.ts';
import { manifestPath, MANIFESTS_DIR, STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import { applyPatches } from '../patches/apply.ts';
import { isExternalCa } from '../pki/authority.ts';
import type { ControlPlaneContext, FilesContext } from './context.ts';
import { convergeFile, keepsEarlierForm } from './converge-file.ts';
import { noteGenerated } from './generated.ts';

export const MANIFEST_MODE = 0o600;

async function isAbsentAndReadOnly({ files }: Host, path: string): Promise<boolean> {
  return !(await files.exists(path)) && mountHolding(await readMounts(files), path)?.options.includes('ro') === true;
}

async function podFacts({ host, settings }: Pick<FilesContext, 'host' | 'settings'>): Promise<PodFacts> {
  return {
    trustStoreDirs: await host.files.existing(TRUST_STORE_DIRS),
    externalCa: await isExternalCa(host.files, settings.cluster.certificatesDir),
    lacksFlexVolumeDir: await isAbsentAndReadOnly(host, FLEX_VOLUME_DIR),
  };
}

/** A joined member's `--initial-cluster`. Without it, an etcd that lost its data would start a new cluster. */
async function joinedCluster(host: Host): Promise<string | undefined> {
  const containers = dig(tryFromYaml(await host.files.read(manifestPath('etcd'))), 'spec', 'containers');
  const etcd: unknown = Array.isArray(containers) && containers.find((item) => dig(item, 'name') === 'etcd');
  const command = dig(etcd, 'command');
  const flags = parseArguments(Array.isArray(command) ? command.map(String) : []);
  return argumentValue(flags, 'initial-cluster-state') === 'existing'
    ? argumentValue(flags, 'initial-cluster')
    : undefined;
}

const CONTROL_PLANE_PODS = {
  'kube-apiserver': apiServerPod,
  'kube-controller-manager': controllerManagerPod,
  'kube-scheduler': schedulerPod,
};

async function unpatchedPod(
  context: Pick<FilesContext, 'host' | 'settings'>,
  name: StaticPodName,
  initialCluster: string | undefined,
  isEarlierForm = false,
): Promise<Pod> {
  const { host, settings } = context;
  return name === 'etcd'
    ? etcdPod(settings, initialCluster ?? (await joinedCluster(host)))
    : CONTROL_PLANE_PODS[name](settings, { ...(await podFacts(context)), isEarlierForm });
}

/**
 * The Pod for these settings on this host, with the user's patches applied. Nothing is written. `initialCluster` is
 * etcd's `name=url,name=url` for a joining member; by default, a joined node's manifest keeps its value.
 */
export async function staticPod(
  context: Pick<FilesContext, 'host' | 'settings'>,
  name: StaticPodName,
  initialCluster?: string,
): Promise<Pod> {
  const { host, settings } = context;
  return applyPatches(host, settings.patchesDirectory, name, await unpatchedPod(context, name, initialCluster));
}

/** The same Pod as older releases wrote it. Undefined if the patches do not apply to that. */
export async function earlierStaticPod(
  context: Pick<FilesContext, 'host' | 'settings'>,
  name: StaticPodName,
  initialCluster?: string,
): Promise<Pod | undefined> {
  const { host, settings } = context;
  const pod = await unpatchedPod(context, name, initialCluster, true);
  for (const container of pod.spec?.containers ?? []) {
    const [program = '', ...flags] = container.command ?? [];
    const isOurs =
      name === 'kube-controller-manager' &&
      !argumentValue(settings.cluster.controllerManager.extraArgs, 'kube-api-burst');
    const last = isOurs ? flags.splice(-1) : [];
    container.command = [program, ...inEarlierOrder(flags), ...last];
  }
  return (await attemptRead(() => applyPatches(host, settings.patchesDirectory, name, pod))).value;
}

/** Compares the parsed documents, ignoring the `creationTimestamp: null` that kubeadm wrote before 1.34. */
function manifestHolds(text: string | undefined, pod: Pod): boolean {
  return sameMeaning(tryFromYaml(text?.replace(/^ {2}creationTimestamp: null\n/m, '')), pod);
}

export async function convergeStaticPod(
  context: ControlPlaneContext,
  name: StaticPodName,
  initialCluster?: string,
): Promise<boolean> {
  const present = await context.host.files.read(manifestPath(name));
  const wanted = await staticPod(context, name, initialCluster);
  const earlier = present === undefined ? undefined : await earlierStaticPod(context, name, initialCluster);
  const pod =
    earlier && manifestHolds(present, earlier) && keepsEarlierForm(context, earlier, wanted) ? earlier : wanted;
  const dataDir = name === 'etcd' ? context.settings.cluster.etcd.local?.dataDir : undefined;
  // If the kubelet created the directory, every user could read it.
  const createdDataDir = dataDir !== undefined && (await context.host.files.makeDirectory(dataDir, 0o700));
  await context.host.files.makeDirectory(MANIFESTS_DIR, 0o700);
  const manifest = { path: manifestPath(name), content: toYaml(pod), mode: MANIFEST_MODE };
  noteGenerated(context, manifest.path, pod);
  return (await convergeFile(context, manifest, (text) => manifestHolds(text, pod))) || createdDataDir;
}

/** The static pods that `init` or `join` would write, patches included. */
export async function plannedPods(host: Host, settings: NodeSettings): Promise<Pod[]> {
  if (!isControlPlane(settings)) return [];
  const names = STATIC_PODS.filter((name) => name !== 'etcd' || settings.cluster.etcd.local);
  return Promise.all(names.map((name) => staticPod({ host, settings }, name)));
}
