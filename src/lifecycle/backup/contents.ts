// Which of a control plane's files a backup holds.
import { join, resolve } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../../host/files.ts';
import type { NodeSettings } from '../../model/config.ts';
import * as paths from '../../model/paths.ts';
import type { InstalledNode } from '../../node/installed-node.ts';
import { kubeletClientPem, kubeletPkiDir } from '../../pki/kubelet-credentials.ts';
import { Collector } from './collector.ts';
import type { FileTree, Gap } from './format.ts';
import { addKubeletFiles } from './kubelet-files.ts';
import { addPodFiles, outputOf, parsePod } from './pod-files.ts';

/** The kubelet reads no larger one. */
export const LARGEST_MANIFEST = 10 << 20;

/** With whatever else runs from there, such as a KMS plugin or the pod that holds the endpoint's address. */
async function staticPods(files: Files, collector: Collector): Promise<Map<string, Pod>> {
  const pods = new Map<string, Pod>();
  for (const name of await files.list(paths.MANIFESTS_DIR)) {
    const path = join(paths.MANIFESTS_DIR, name);
    await collector.orGap(path, async () => {
      const info = await files.stat(path);
      if (name.startsWith('.') || info?.type !== 'file' || info.size > LARGEST_MANIFEST) return;
      const pod = parsePod(await files.read(path));
      if (pod) pods.set(path, pod);
    });
  }
  return pods;
}

export async function filesToBackUp(
  files: Files,
  node: InstalledNode,
  settings: NodeSettings,
): Promise<{ tree: FileTree; gaps: Gap[] }> {
  const collector = new Collector(files);
  const pods = await staticPods(files, collector);
  const isOutput = outputOf([...pods.values()]);
  const own = paths.STATIC_PODS.filter((name) => name !== 'etcd' || settings.cluster.etcd.local).map(
    paths.manifestPath,
  );
  for (const path of own) if (!pods.has(path)) collector.addGap(path, `${path} is missing, or holds no pod.`);

  const roots = [
    settings.cluster.certificatesDir,
    ...paths.KUBECONFIG_NAMES.filter((name) => name !== 'bootstrap-kubelet').map((name) => paths.kubeconfigPath(name)),
    // An external CA could not sign another.
    kubeletClientPem(kubeletPkiDir(settings.node)),
    paths.MANIFESTS_DIR,
    ...(settings.patchesDirectory ? [settings.patchesDirectory] : []),
  ];
  for (const root of roots) await collector.add(resolve(root));
  for (const [path, pod] of pods) {
    await addPodFiles(files, collector, pod, { isKubernetes: own.includes(path), isOutput });
  }
  await addKubeletFiles(files, collector, node, isOutput);
  return { tree: collector.tree, gaps: collector.gaps };
}
