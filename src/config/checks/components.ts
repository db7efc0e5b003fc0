// Settings of the control plane that are valid, but known to cause problems.
import { DEFAULT_CERTIFICATES_DIR, DEFAULT_ETCD_DATA_DIR, kubeconfigPath } from '../../model/paths.ts';
import { releaseOf } from '../../model/releases.ts';
import type { Document, PlacedArgument } from '../document.ts';

type Cluster = Document<'ClusterConfiguration'>;

const FILE_FLAG = /-(file|path|config|dir|keyfile|certfile|cafile)$|^(config|kubeconfig)$|-kubeconfig$/;
const SYSTEM_CERTIFICATES = [
  '/etc/ssl/certs',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/certs',
  '/etc/ca-certificates',
  '/usr/share/ca-certificates',
  '/usr/local/share/ca-certificates',
];

function checkMounted(cluster: Cluster, { name, value, path }: PlacedArgument, mounts: string[], fix: string): void {
  if (!FILE_FLAG.test(name) || !value.startsWith('/') || /^\/(dev|tmp)\//.test(value)) return;
  if (mounts.some((mount) => `${value}/`.startsWith(mount.replace(/\/*$/, '/')))) return;
  cluster.warn('config-harmful', path, `names ${value}, which no volume mounts into the container.`, fix);
}

function checkVolumes(cluster: Cluster, component: 'apiServer' | 'controllerManager' | 'scheduler'): string[] {
  const volumes = cluster.contents()[component]?.extraVolumes ?? [];
  for (const [index, { name }] of volumes.entries()) {
    if (!volumes.slice(index + 1).some((later) => later.name === name)) continue;
    const text = `is replaced by a later volume that is also called ${name}.`;
    cluster.warn('config-no-effect', `${component}.extraVolumes.${index}`, text, 'Give each its own name.');
  }
  return volumes.map(({ mountPath }) => mountPath);
}

export function checkComponents(cluster: Cluster, version: string | undefined): void {
  const mountsFlexVolumes = !version || releaseOf(version).mountsFlexVolumes;
  const { certificatesDir = DEFAULT_CERTIFICATES_DIR, etcd } = cluster.contents();
  const externalEtcd = [etcd?.external?.caFile, etcd?.external?.certFile, etcd?.external?.keyFile];
  const mountedAlready = {
    apiServer: [
      certificatesDir,
      ...SYSTEM_CERTIFICATES,
      ...externalEtcd.flatMap((file) => file?.replace(/[^/]*$/, '') ?? []),
    ],
    controllerManager: [certificatesDir, ...SYSTEM_CERTIFICATES, kubeconfigPath('controller-manager')],
    scheduler: [kubeconfigPath('scheduler')],
  };
  for (const component of ['apiServer', 'controllerManager', 'scheduler'] as const) {
    const mounts = [...mountedAlready[component], ...checkVolumes(cluster, component)];
    for (const argument of cluster.argumentsAt(`${component}.extraArgs`)) {
      if (argument.name === 'flex-volume-plugin-dir' && mountsFlexVolumes) continue;
      checkMounted(cluster, argument, mounts, `Add its directory to ${component}.extraVolumes.`);
    }
  }
  const etcdMounts = [`${certificatesDir}/etcd`, etcd?.local?.dataDir ?? DEFAULT_ETCD_DATA_DIR];
  for (const argument of cluster.argumentsAt('etcd.local.extraArgs')) {
    checkMounted(cluster, argument, etcdMounts, 'Add a volume with a patch, or use etcd.local.dataDir for the data.');
  }

  const anonymous = cluster.argumentsAt('apiServer.extraArgs').findLast(({ name }) => name === 'anonymous-auth');
  if (anonymous?.value === 'false') {
    const text = "is false, so the kubelet's probes of the API server fail and nodes cannot join with a token.";
    const fix = 'Use authentication-config to allow anonymous requests to /livez, /readyz and cluster-info only.';
    cluster.warn('config-harmful', anonymous.path, text, fix);
  }
}
