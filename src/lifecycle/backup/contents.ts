// Which of a control plane's files a backup holds.
import { join, resolve } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../../host/files.ts';
import type { NodeSettings } from '../../model/config.ts';
import * as paths from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import { patchFiles } from '../../patches/read.ts';
import { kubeletClientPem, kubeletPkiDir } from '../../pki/kubelet-credentials.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { Collector } from './collector.ts';
import { isSystemPath } from './host-paths.ts';
import { addKubeletFiles } from './kubelet-files.ts';
import { addPodFiles, databasesOf, outputOf, parsePod, writableVolumesOf } from './pod-files.ts';

/** The kubelet's own limit. */
export const MAX_MANIFEST_BYTES = 10 << 20;

/** Includes other static pods, such as a KMS plugin or the pod that holds the endpoint's address. */
async function staticPods(collector: Collector): Promise<Map<string, Pod>> {
  const { files } = collector;
  const pods = new Map<string, Pod>();
  for (const name of await files.list(paths.MANIFESTS_DIR)) {
    const path = join(paths.MANIFESTS_DIR, name);
    await collector.orGap(path, async () => {
      const info = await files.stat(path);
      if (name.startsWith('.') || info?.type !== 'file' || info.size > MAX_MANIFEST_BYTES) return;
      const pod = parsePod(await files.read(path));
      if (pod) pods.set(path, pod);
    });
  }
  return pods;
}

interface OtherPods {
  /** As in the index. */
  volumes: Record<string, string[]>;
  /** The files that other pods use, and that may change at any time. */
  otherPodFiles: string[];
}

type Contents = OtherPods & Pick<Collector, 'tree' | 'gaps'>;

async function addPatches(collector: Collector, directory: string): Promise<void> {
  if (!(await collector.files.exists(directory)))
    return collector.addGap(directory, `This node's patch directory, ${directory}, is missing.`);
  await collector.addDirectory(directory);
  await collector.orGap(directory, async () => {
    for (const path of await patchFiles(collector.files, directory)) await collector.add(path);
  });
}

/** Runs last, so that what it adds is known not to be needed by the control plane itself. */
async function addOtherPods(collector: Collector, pods: [manifest: string, Pod][]): Promise<OtherPods> {
  const controlPlanePaths = new Set(collector.paths);
  for (const [manifest, pod] of pods) {
    await addPodFiles(collector, pod, { isKubernetes: false });
    for (const path of manifest === paths.manifestPath('etcd') ? [] : databasesOf(pod)) {
      const cause = `${manifest} runs another etcd, and the backup does not include its data in ${path}.`;
      collector.addGap(path, cause, 'other-pod');
    }
  }
  const writable = pods.flatMap(([, pod]) => writableVolumesOf(pod)).toSorted((a, b) => b.length - a.length);
  const volumeOf = (path: string): string | undefined => writable.find((volume) => isWithin(path, volume));
  const volumes: OtherPods['volumes'] = {};
  for (const path of new Set(collector.paths.filter((one) => !controlPlanePaths.has(one)))) {
    const volume = volumeOf(path);
    // A system directory exists on every host, so each file in it is listed separately.
    if (volume && !isSystemPath(volume)) (volumes[volume] ??= []).push(path);
    else if (volume && path in collector.tree.files) volumes[path] = [path];
  }
  const isShared = (path: string): boolean => !isSystemPath(volumeOf(path) ?? '/');
  const otherPodFiles = Object.keys(collector.tree.files).filter(
    (path) => !controlPlanePaths.has(path) || isShared(path),
  );
  return { volumes, otherPodFiles };
}

export async function filesToBackUp(files: Files, node: InstalledNode, settings: NodeSettings): Promise<Contents> {
  const collector = new Collector(files);
  const pods = await staticPods(collector);
  collector.isOutput = outputOf([...pods.values()]);
  const own = paths.STATIC_PODS.filter((name) => name !== 'etcd' || settings.cluster.etcd.local).map(
    paths.manifestPath,
  );
  for (const path of own) if (!pods.has(path)) collector.addGap(path, `${path} is missing, or is not a pod manifest.`);

  const roots = [
    settings.cluster.certificatesDir,
    ...paths.KUBECONFIG_NAMES.filter((name) => name !== 'bootstrap-kubelet').map((name) => paths.kubeconfigPath(name)),
    // With an external CA, a restore could not sign a new one.
    kubeletClientPem(kubeletPkiDir(settings.node)),
    paths.MANIFESTS_DIR,
  ];
  for (const root of roots) await collector.add(resolve(root));
  if (settings.patchesDirectory) await addPatches(collector, resolve(settings.patchesDirectory));
  for (const [path, pod] of pods) {
    if (own.includes(path)) await addPodFiles(collector, pod, { isKubernetes: true });
  }
  await addKubeletFiles(collector, node);
  const others = [...pods].filter(([path]) => !own.includes(path));
  return { ...(await addOtherPods(collector, others)), tree: collector.tree, gaps: collector.gaps };
}
