export const KUBERNETES_DIR = '/etc/kubernetes';
export const MANIFESTS_DIR = `${KUBERNETES_DIR}/manifests`;
export const DEFAULT_CERTIFICATES_DIR = `${KUBERNETES_DIR}/pki`;
export const KUBERNETES_TMP_DIR = `${KUBERNETES_DIR}/tmp`;
export const DEFAULT_ETCD_DATA_DIR = '/var/lib/etcd';
export const POD_LOGS_DIR = '/var/log/pods';

export const KUBELET_DIR = '/var/lib/kubelet';
export const KUBELET_CONFIG = `${KUBELET_DIR}/config.yaml`;
export const KUBELET_INSTANCE_CONFIG = `${KUBELET_DIR}/instance-config.yaml`;
export const KUBELET_FLAGS_ENV = `${KUBELET_DIR}/kubeadm-flags.env`;
export const KUBELET_PKI_DIR = `${KUBELET_DIR}/pki`;
export const KUBELET_CLIENT_PEM = `${KUBELET_PKI_DIR}/kubelet-client-current.pem`;

/** Where `install` puts programs. */
export const PROGRAMS_DIR = '/usr/local/bin';
/** Where `nodeboot cluster` puts each build of nodeboot, and the link to the newest. */
export const COPIES_DIR = '/usr/local/lib/nodeboot';
export const PROGRAM_LINK = `${PROGRAMS_DIR}/nodeboot`;
export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';
export const CONTAINERD_ROOT = '/var/lib/containerd';
export const CNI_CONF_DIR = '/etc/cni/net.d';
/** It sorts after the file of any add-on, which the runtime then uses instead. */
export const BRIDGE_CONFIG_NAME = '99-nodeboot-bridge.conflist';
export const CNI_STATE_DIR = '/var/lib/cni';
export const CNI_BIN_DIR = '/opt/cni/bin';
/** Upstream's, and then those of distributions. */
export const CNI_BIN_DIRS = [CNI_BIN_DIR, '/usr/lib/cni', '/usr/libexec/cni', '/usr/share/cni-plugins/bin'];

export const STATE_DIR = '/var/lib/nodeboot';
export const JOURNAL_FILE = `${STATE_DIR}/state.json`;
export const REPLACED_FILES_DIR = `${STATE_DIR}/replaced`;
export const EDITED_FILES_DIR = `${STATE_DIR}/edited`;
export const PREVIOUS_FILES_DIR = `${STATE_DIR}/previous`;
export const BACKUPS_DIR = `${STATE_DIR}/backups`;
export const DOWNLOADS_DIR = `${STATE_DIR}/downloads`;
export const PREVIOUS_PROGRAMS_DIR = `${STATE_DIR}/previous-programs`;
export const LOCK_FILE = '/run/nodeboot.lock';
export const MAINTAIN_LOCK_FILE = '/run/nodeboot-maintain.lock';
/** Not on a disk, so that it can record that the disk is full. */
export const MAINTAIN_RECORD = '/run/nodeboot-maintain.json';
/** While a command holds this lock, the node lets another control plane have the virtual address. */
export const RESTART_LOCK_FILE = '/run/nodeboot-restart.lock';

export const KUBECONFIG_NAMES = [
  'admin',
  'super-admin',
  'kubelet',
  'bootstrap-kubelet',
  'controller-manager',
  'scheduler',
] as const;
export type KubeconfigName = (typeof KUBECONFIG_NAMES)[number];

export function kubeconfigPath(name: KubeconfigName, directory = KUBERNETES_DIR): string {
  return `${directory}/${name}.conf`;
}

/** In the order in which they depend on each other. */
export const STATIC_PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type StaticPodName = (typeof STATIC_PODS)[number];

export function manifestPath(name: StaticPodName): string {
  return `${MANIFESTS_DIR}/${name}.yaml`;
}

/** The files that the kubelet's settings are written to. */
export const KUBELET_SETTINGS = [KUBELET_CONFIG, KUBELET_INSTANCE_CONFIG, KUBELET_FLAGS_ENV];
