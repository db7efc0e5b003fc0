// Settings of the control plane and of every kubelet that are valid, but known to cause problems.
import { familyOf, scopeOf } from '../../model/addresses.ts';
import { digString } from '../../model/json.ts';
import { DEFAULT_CERTIFICATES_DIR, DEFAULT_ETCD_DATA_DIR, kubeconfigPath } from '../../model/paths.ts';
import type { Document, PlacedArgument } from '../document.ts';

type Cluster = Document<'ClusterConfiguration'>;

/** Flags that say where this one instance listens, or what it is called. */
const OWN_ADDRESS = /^((advertise|bind)-address|listen-.*-urls|(initial-)?advertise-.*-urls)$/;
const FILE_FLAG = /-(file|path|config|dir|keyfile|certfile|cafile)$|^(config|kubeconfig)$|-kubeconfig$/;
const SYSTEM_CERTIFICATES = [
  '/etc/ssl/certs',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/certs',
  '/etc/ca-certificates',
  '/usr/share/ca-certificates',
  '/usr/local/share/ca-certificates',
];
const USE_A_PATCH = 'Use 0.0.0.0 to listen everywhere, or set it for each node with a patch.';

function nodeAddressIn(value: string): string | undefined {
  const words = value.split(/[,/[\]]/).map((word) => (familyOf(word) ? word : word.replace(/:\d+$/, '')));
  return words.find((word) => familyOf(word) && scopeOf(word) === 'global');
}

function checkOwnAddress(cluster: Cluster, { name, value, path }: PlacedArgument): void {
  const address = OWN_ADDRESS.test(name) && nodeAddressIn(value);
  if (!address) return;
  const fix = name.includes('advertise') ? 'Use localAPIEndpoint.advertiseAddress instead.' : USE_A_PATCH;
  const text = `contains the address of one node, ${address}, but every control plane gets this setting.`;
  cluster.warn('config-node-specific', path, text, fix);
}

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

export function checkComponents(cluster: Cluster): void {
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
      checkOwnAddress(cluster, argument);
      if (argument.name === 'flex-volume-plugin-dir') continue;
      checkMounted(cluster, argument, mounts, `Add its directory to ${component}.extraVolumes.`);
    }
  }
  const etcdMounts = [`${certificatesDir}/etcd`, etcd?.local?.dataDir ?? DEFAULT_ETCD_DATA_DIR];
  for (const argument of cluster.argumentsAt('etcd.local.extraArgs')) {
    checkOwnAddress(cluster, argument);
    checkMounted(cluster, argument, etcdMounts, 'Add a volume with a patch, or use etcd.local.dataDir for the data.');
  }

  const anonymous = cluster.argumentsAt('apiServer.extraArgs').findLast(({ name }) => name === 'anonymous-auth');
  if (anonymous?.value === 'false') {
    const text = "is false, so the kubelet's probes of the API server fail and nodes cannot join with a token.";
    const fix = 'Use authentication-config to allow anonymous requests to /livez, /readyz and cluster-info only.';
    cluster.warn('config-harmful', anonymous.path, text, fix);
  }
}

const NODE_FIELDS = {
  KubeletConfiguration: { addresses: ['address', 'healthzBindAddress'], names: ['providerID', 'podCIDR'] },
  KubeProxyConfiguration: {
    addresses: ['bindAddress', 'healthzBindAddress', 'metricsBindAddress'],
    names: ['hostnameOverride'],
  },
};

export function checkSharedDocument(document: Document<keyof typeof NODE_FIELDS>): void {
  const { addresses, names } = NODE_FIELDS[document.kind];
  const valueOf = (field: string): string => digString(document.contents(), field) ?? '';
  const fix =
    document.kind === 'KubeletConfiguration'
      ? 'Set it in nodeRegistration.kubeletExtraArgs or a patch.'
      : 'Leave it out.';
  for (const field of [...addresses.filter((one) => nodeAddressIn(valueOf(one))), ...names.filter(valueOf)]) {
    const text = `is ${valueOf(field)}, which is specific to one node, but every node gets this ${document.kind}.`;
    document.warn('config-node-specific', field, text, fix);
  }
}
