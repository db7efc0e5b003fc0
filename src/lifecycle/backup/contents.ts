// Which of a control plane's files a backup holds.
import { join } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { TRUST_STORE_DIRS } from '../../../templates/static-pods/mounts.ts';
import type { Workplace } from '../../host/wait.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { NodeSettings } from '../../model/config.ts';
import { warningFinding } from '../../model/finding.ts';
import { digString } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { podArguments, type InstalledNode } from '../../node/installed-node.ts';
import { kubeletClientPem, kubeletPkiDir } from '../../pki/kubelet-credentials.ts';

/** Configuration is small. What is larger is a log or a program. */
export const MAX_FILE_BYTES = 4 << 20;
const MAX_FILES_IN_DIRECTORY = 500;
/** Every host has its own. */
const OF_THE_HOST =
  /^\/(etc\/(localtime|hosts|resolv\.conf|ssl\/certs)|proc|sys|dev|run|var\/run|usr\/share\/zoneinfo)(\/|$)/;

async function filesAt(workplace: Workplace, path: string, depth = 0): Promise<string[]> {
  const { files } = workplace.host;
  const info = await files.stat(path);
  if (info?.type === 'file' && info.size <= MAX_FILE_BYTES) return [path];
  const names = info?.type === 'directory' ? await files.list(path) : [];
  if (info?.type === 'file' || names.length > MAX_FILES_IN_DIRECTORY) {
    workplace.report(warningFinding('backup-incomplete', `${path} is too large to be configuration, and is left out.`));
    return [];
  }
  // A link to a directory may lead in a circle.
  if (depth > 0 && (await files.readLink(path)) !== undefined) return [];
  return (await Promise.all(names.map((name) => filesAt(workplace, join(path, name), depth + 1)))).flat();
}

/** All that a pod only reads, and from where it may write, the files that its flags name. */
export function mountedPaths(pod: Pod): string[] {
  const named = podArguments(pod).flatMap(({ name, value }) =>
    /log-(path|file|dir)$|-dir$|^log-outputs$/.test(name) ? [] : value,
  );
  return (pod.spec?.containers ?? [])
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .flatMap(({ name, mountPath, readOnly }) => {
      const source = pod.spec?.volumes?.find((volume) => volume.name === name)?.hostPath?.path;
      if (!source || TRUST_STORE_DIRS.includes(source)) return [];
      const within = named.filter((path) => `${path}/`.startsWith(join(mountPath, '/')));
      return [...(readOnly ? [source] : []), ...within.map((path) => join(source, path.slice(mountPath.length)))];
    })
    .filter((path) => !OF_THE_HOST.test(path));
}

export async function filesToBackUp(
  workplace: Workplace,
  node: InstalledNode,
  settings: NodeSettings,
): Promise<string[]> {
  const ofKubelet = [
    argumentValue(node.kubeletArguments, 'image-credential-provider-config'),
    digString(node.kubeletConfig, 'tlsCertFile'),
    digString(node.kubeletConfig, 'tlsPrivateKeyFile'),
  ];
  const roots = [
    settings.cluster.certificatesDir,
    ...paths.KUBECONFIG_NAMES.filter((name) => name !== 'bootstrap-kubelet').map((name) => paths.kubeconfigPath(name)),
    // An external CA could not sign another.
    kubeletClientPem(kubeletPkiDir(settings.node)),
    // With whatever else runs from there, such as the pod that holds the endpoint's address.
    paths.MANIFESTS_DIR,
    ...Object.values(node.manifests).flatMap(mountedPaths),
    ...[settings.patchesDirectory, ...ofKubelet].flatMap((path) => path || []),
  ];
  const found = await Promise.all([...new Set(roots)].map((root) => filesAt(workplace, root)));
  return [...new Set(found.flat())].filter((path) => !path.includes('\n')).toSorted();
}
