// The differences between the supported Kubernetes releases. A new minor is one more row.
import type { ClusterConfiguration, KeyAlgorithm } from './config.ts';
import { minorOf, versionOf } from './version.ts';

/** `off` and `on` are defaults; a `locked` gate is on, and may not be turned off. */
type GateState = 'off' | 'on' | 'locked';

export type FeatureGate =
  | 'ControlPlaneKubeletLocalMode'
  | 'EtcdLearnerMode'
  | 'NodeLocalCRISocket'
  | 'PublicKeysECDSA'
  | 'RootlessControlPlane'
  | 'WaitForAllControlPlaneComponents';

export interface Release {
  minor: number;
  /** The version that the tests run. The rows without one come from release notes. */
  tested?: string;
  /** Image tags. */
  etcd: string;
  /** From this patch of Kubernetes on, kubeadm has a newer etcd. */
  laterEtcd?: { patch: number; tag: string };
  coreDns: string;
  pause: string;
  /** kubeadm's own gates. One that is absent is unknown to that release. */
  featureGates: Partial<Record<FeatureGate, GateState>>;
  /** Flags that an earlier kubelet accepted, and that make this one exit. Each row adds its own. */
  removedKubeletFlags: string[];
  /** The default of the kubelet's `failCgroupV1`. */
  failCgroupV1: boolean;
  /** Whether the scheduler's probes use /livez and /readyz, and not /healthz. */
  schedulerHasLivez: boolean;
  /** Whether CoreDNS caches answers for the cluster's own domain. */
  dnsCachesCluster: boolean;
  /** Whether probes refer to a container port by its name. */
  namedProbePorts: boolean;
  /** Whether the controller manager mounts the directory of FlexVolume plug-ins. */
  mountsFlexVolumes: boolean;
}

type Changes = Pick<Release, 'minor' | 'etcd'> & Partial<Release>;

const OLDEST: Release = {
  minor: 31,
  tested: 'v1.31.4',
  etcd: '3.5.15-0',
  laterEtcd: { patch: 14, tag: '3.5.24-0' },
  coreDns: 'v1.11.3',
  pause: '3.10',
  featureGates: {
    ControlPlaneKubeletLocalMode: 'off',
    EtcdLearnerMode: 'on',
    PublicKeysECDSA: 'off',
    RootlessControlPlane: 'off',
    WaitForAllControlPlaneComponents: 'off',
  },
  removedKubeletFlags: [],
  failCgroupV1: false,
  schedulerHasLivez: false,
  dnsCachesCluster: true,
  namedProbePorts: false,
  mountsFlexVolumes: true,
};

/** Each row says what changed since the one before. A gate that becomes undefined was removed. */
const LATER: Changes[] = [
  {
    minor: 32,
    tested: 'v1.32.3',
    etcd: '3.5.16-0',
    laterEtcd: { patch: 10, tag: '3.5.24-0' },
    featureGates: { EtcdLearnerMode: 'locked', NodeLocalCRISocket: 'off' },
    schedulerHasLivez: true,
    dnsCachesCluster: false,
  },
  {
    minor: 33,
    tested: 'v1.33.4',
    etcd: '3.5.21-0',
    laterEtcd: { patch: 6, tag: '3.5.24-0' },
    coreDns: 'v1.12.0',
    featureGates: {
      ControlPlaneKubeletLocalMode: 'on',
      EtcdLearnerMode: undefined,
      WaitForAllControlPlaneComponents: 'on',
    },
  },
  {
    minor: 34,
    tested: 'v1.34.3',
    etcd: '3.6.5-0',
    coreDns: 'v1.12.1',
    pause: '3.10.1',
    featureGates: { NodeLocalCRISocket: 'on', WaitForAllControlPlaneComponents: 'locked' },
    removedKubeletFlags: ['cloud-config', 'register-schedulable'],
    namedProbePorts: true,
  },
  {
    minor: 35,
    etcd: '3.6.6-0',
    coreDns: 'v1.13.1',
    featureGates: { ControlPlaneKubeletLocalMode: 'locked', WaitForAllControlPlaneComponents: undefined },
    removedKubeletFlags: ['pod-infra-container-image'],
    failCgroupV1: true,
  },
  {
    minor: 36,
    etcd: '3.6.8-0',
    coreDns: 'v1.14.2',
    pause: '3.10.2',
    featureGates: { ControlPlaneKubeletLocalMode: undefined, NodeLocalCRISocket: 'locked' },
    mountsFlexVolumes: false,
  },
  {
    minor: 37,
    etcd: '3.7.0-0',
    coreDns: 'v1.14.6',
    featureGates: { NodeLocalCRISocket: undefined, PublicKeysECDSA: undefined },
    // cAdvisor's flags, except housekeeping-interval.
    removedKubeletFlags: [
      'application-metrics-count-limit',
      'boot-id-file',
      'container-hints',
      'containerd',
      'containerd-namespace',
      'enable-load-reader',
      'event-storage-age-limit',
      'event-storage-event-limit',
      'global-housekeeping-interval',
      'log-cadvisor-usage',
      'machine-id-file',
      ...['buffer-duration', 'db', 'host', 'password', 'secure', 'table', 'user'].map((end) => `storage-driver-${end}`),
    ],
  },
];

function follow(previous: Release, changes: Changes): Release {
  const gates = Object.entries({ ...previous.featureGates, ...changes.featureGates });
  const featureGates = Object.fromEntries(gates.filter(([, state]) => state !== undefined));
  const removedKubeletFlags = [...previous.removedKubeletFlags, ...(changes.removedKubeletFlags ?? [])];
  return { ...previous, tested: undefined, laterEtcd: undefined, ...changes, featureGates, removedKubeletFlags };
}

/** Oldest first. */
export const RELEASES: readonly Release[] = LATER.reduce(
  (releases, changes) => [...releases, follow(releases.at(-1) ?? OLDEST, changes)],
  [OLDEST],
);

export const OLDEST_MINOR = OLDEST.minor;
export const NEWEST_MINOR = Math.max(...RELEASES.map(({ minor }) => minor));
export const TESTED_VERSIONS = RELEASES.flatMap(({ tested }) => tested ?? []);
/** With its `v`. */
export const NEWEST_TESTED = TESTED_VERSIONS.reduce((_older, newer) => newer);

/** The row of a validated version, or the nearest row for one outside the table. */
export function releaseOf(version: string): Release {
  return RELEASES.findLast(({ minor }) => minor <= minorOf(version)) ?? OLDEST;
}

export function etcdTagOf(version: string): string {
  const { etcd, laterEtcd } = releaseOf(version);
  return laterEtcd && versionOf(version).patch >= laterEtcd.patch ? laterEtcd.tag : etcd;
}

/** Such a version is treated like the newest row. */
export function isNewerThanKnown(version: string): boolean {
  return minorOf(version) > NEWEST_MINOR;
}

/** Whether a version has a change that came in these patch releases, by minor. Later minors have it from the start. */
function hasChange(version: string, firstPatches: Record<number, number>): boolean {
  const { minor, patch } = versionOf(version);
  const first = firstPatches[minor];
  return first === undefined ? Object.keys(firstPatches).every((older) => Number(older) < minor) : patch >= first;
}

/** Whether this version's kubeadm puts the user's flags after its own. Before, it sorted them all together. */
export function putsExtraFlagsLast(version: string): boolean {
  return hasChange(version, { 32: 12, 33: 8, 34: 4, 35: 1 });
}

/** Whether any kubeadm that sets up this version binds the API server's user to the kubelets' API. */
export function kubeadmBindsKubeletClient(version: string): boolean {
  return hasChange(version, { 36: 1 });
}

type Gated = Pick<ClusterConfiguration, 'kubernetesVersion' | 'featureGates'>;

/** A gate that a release does not know behaves as it did in the last release that knew it. */
export function gateEnabled({ kubernetesVersion, featureGates }: Gated, gate: FeatureGate): boolean {
  const known = RELEASES.filter(({ minor }) => minor <= releaseOf(kubernetesVersion).minor);
  const state = known.findLast((release) => release.featureGates[gate])?.featureGates[gate] ?? 'off';
  return state === 'locked' || (featureGates?.[gate] ?? state === 'on');
}

/**
 * Where a node's CRI socket is kept: in `instance-config.yaml` and the kubelet's configuration, or else in a kubelet
 * flag and an annotation on the Node.
 */
export function usesInstanceConfig(cluster: Gated): boolean {
  return gateEnabled(cluster, 'NodeLocalCRISocket');
}

export const CRI_SOCKET_ANNOTATION = 'kubeadm.alpha.kubernetes.io/cri-socket';

/** The old gate overrides the field that replaced it, whichever way it is set. */
export function keyAlgorithmOf({ featureGates, encryptionAlgorithm }: ClusterConfiguration): KeyAlgorithm {
  const ecdsa = featureGates?.['PublicKeysECDSA'];
  if (ecdsa === undefined) return encryptionAlgorithm;
  return ecdsa ? 'ECDSA-P256' : 'RSA-2048';
}
