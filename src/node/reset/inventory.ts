// The names of the files that a node's components create. Reset keeps everything else in their directories.
import { join } from 'node:path';
import type { Files } from '../../host/files.ts';
import { keyFilePath } from '../../model/maintenance.ts';
import * as paths from '../../model/paths.ts';
import { AUTHORITIES, LEAVES } from '../../pki/inventory.ts';
import type { ResetRecord } from '../../state/journal.ts';
import { AUTOMATIC } from '../copies.ts';

export interface NodeDirectory {
  path: string;
  /** A description for the confirmation prompt. */
  holds: string;
  isOurs(this: void, name: string): boolean;
}

const KUBELET_STATE = [
  'plugins_registry',
  'plugin-containers',
  'device-plugins',
  'pod-resources',
  'pods-api',
  'image_manager',
  'actuated_pods_state',
  'allocated_pods_state',
  'cpu_manager_state',
  'dra_manager_state',
  'graceful_node_shutdown_state',
  'memory_manager_state',
  'pod_status_manager_state',
];
/** Another program that shares a `root-dir` may use these directory names too, so `own` matches each entry. */
const KUBELET_DIRECTORIES = [
  { name: 'pods', holds: "pods' local volumes", own: /^([0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$/ },
  { name: 'plugins', holds: "volume plugins' state", own: /^kubernetes\.io$/ },
  { name: 'checkpoints', holds: "containers' checkpoints", own: /^checkpoint-.+_.+-\d{4}-\d\d-\d\dT.+\.tar$/ },
];
const KUBELET_CERTIFICATE = /^kubelet(\.crt|\.key|-client\.key\.tmp|-(client|server)-(current|updated|[\d-]+)\.pem)$/;
/** `restoring` is where a restore unpacks its snapshot. */
const ETCD_DATA = /^(member|restoring|member\.before-restore-\d{8}T\d{6}Z(\.\d+)?)$/;
const ETCD_LOG = /^([0-9a-f]{16}-[0-9a-f]{16}\.wal(\.broken)?|[01]\.tmp)$/;

/** An interrupted write leaves a temporary dot-file. This returns the name that it would have had. */
function finalName(name: string): string {
  return name.replace(/^\.(.+)\.nodeboot$/, '$1');
}

function directory(path: string, holds: string, isOurs: (name: string) => boolean): NodeDirectory {
  return { path, holds, isOurs: (name) => isOurs(finalName(name)) };
}

function withFiles(path: string, holds: string, files: string[]): NodeDirectory {
  return directory(path, holds, (name) => files.includes(join(path, name)));
}

export function kubeletRootDirs({ kubelet }: ResetRecord): string[] {
  return kubelet?.rootDirs ?? [paths.KUBELET_DIR];
}

function kubeletDirectories(root: string): NodeDirectory[] {
  if (root === paths.KUBELET_DIR) {
    const names = [...KUBELET_STATE, ...KUBELET_DIRECTORIES.map(({ name }) => name)];
    const files = [...names.map((name) => join(root, name)), ...paths.KUBELET_SETTINGS];
    return [withFiles(root, "the kubelet's files, and pods' local volumes", files)];
  }
  return [
    ...KUBELET_DIRECTORIES.map(({ name, holds, own }) =>
      directory(join(root, name), holds, (entry) => own.test(entry)),
    ),
    directory(root, "the kubelet's files", (name) => KUBELET_STATE.includes(name)),
  ];
}

/** Where volumes are mounted. A non-default `root-dir` may be shared with other programs. */
export async function volumeDirectories(files: Files, target: ResetRecord): Promise<string[]> {
  const roots = kubeletRootDirs(target);
  const shared = roots.filter((root) => root !== paths.KUBELET_DIR).flatMap(kubeletDirectories);
  const entries = await Promise.all(shared.map((one) => ownEntries(files, one)));
  return [...roots.filter((root) => root === paths.KUBELET_DIR), ...entries.flat()];
}

export function manifestsDirectory({ sparesEtcd }: ResetRecord): NodeDirectory {
  const pods = paths.STATIC_PODS.filter((name) => name !== 'etcd' || !sparesEtcd);
  return withFiles(paths.MANIFESTS_DIR, "the control plane's manifests", pods.map(paths.manifestPath));
}

export function certificateDirectories({ certificatesDir, sparesEtcd }: ResetRecord): NodeDirectory[] {
  if (!certificatesDir) return [];
  const pairs = [
    ...Object.values(AUTHORITIES).filter(({ name }) => name !== 'etcd-ca' || !sparesEtcd),
    ...LEAVES.filter(({ authority }) => authority !== 'etcd-ca' || !sparesEtcd),
  ];
  const names = pairs.flatMap(({ file }) => ['crt', 'key', 'csr'].map((extension) => `${file}.${extension}`));
  const files = ['sa.key', 'sa.pub', ...names].map((name) => join(certificatesDir, name));
  return [
    withFiles(join(certificatesDir, 'etcd'), "etcd's certificates and keys", files),
    withFiles(certificatesDir, 'certificates and keys', [...files, keyFilePath({ certificatesDir })]),
  ];
}

export function etcdDirectories({ etcdDataDir, etcdWalDir, sparesEtcd }: ResetRecord): NodeDirectory[] {
  if (!etcdDataDir || sparesEtcd) return [];
  return [
    ...(etcdWalDir ? [directory(etcdWalDir, "etcd's log", (name) => ETCD_LOG.test(name))] : []),
    directory(etcdDataDir, "etcd's data", (name) => ETCD_DATA.test(name)),
  ];
}

/** In the order in which they are cleared: each directory comes before its parent. */
export function nodeDirectories(target: ResetRecord, { withEtcdData }: { withEtcdData: boolean }): NodeDirectory[] {
  const kubeconfigs = paths.KUBECONFIG_NAMES.map((name) => paths.kubeconfigPath(name));
  return [
    manifestsDirectory(target),
    ...(target.kubelet?.certDirs ?? [paths.KUBELET_PKI_DIR]).map((path) =>
      directory(path, "the kubelet's certificates", (name) => KUBELET_CERTIFICATE.test(name)),
    ),
    ...kubeletRootDirs(target).flatMap(kubeletDirectories),
    ...(withEtcdData ? etcdDirectories(target) : []),
    ...certificateDirectories(target),
    withFiles(paths.KUBERNETES_DIR, 'kubeconfigs', [...kubeconfigs, ...kubeconfigs.map((path) => `${path}.csr`)]),
  ];
}

export async function ownEntries(files: Files, { path, isOurs }: NodeDirectory): Promise<string[]> {
  return (await files.list(path)).filter(isOurs).map((name) => join(path, name));
}

interface AutomaticBackups {
  removed: string[];
  /** The newest archive, unless the cluster is known to have other control planes. */
  kept?: string;
}

/** Automatic backups contain the cluster's keys and Secrets, so reset removes them. Other files there are kept. */
export async function automaticBackups(files: Files, { clusterLivesOn }: ResetRecord): Promise<AutomaticBackups> {
  const names = (await files.list(paths.BACKUPS_DIR)).filter((name) => AUTOMATIC.test(finalName(name)));
  const entries = names.map((name) => `${paths.BACKUPS_DIR}/${name}`);
  // A name has the version before the time, so sorting by name would be wrong.
  const timeOf = (path: string): string => /\d{8}T\d{6}Z/.exec(path)?.[0] ?? '';
  const archives = entries.filter((path) => path.endsWith('.tar.gz'));
  const newest = archives.toSorted((one, other) => timeOf(one).localeCompare(timeOf(other))).at(-1);
  const kept = clusterLivesOn ? undefined : newest;
  const previous = (await files.exists(paths.PREVIOUS_FILES_DIR)) ? [paths.PREVIOUS_FILES_DIR] : [];
  return { removed: [...entries.filter((path) => path !== kept), ...previous], kept };
}
