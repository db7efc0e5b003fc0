// kubeadm's v1beta4 documents, after conversion and defaulting. Field names are kubeadm's.
import type { EnvVar, Taint } from 'kubernetes-types/core/v1';
import type { Finding } from './finding.ts';
import type { JsonObject } from './json.ts';

/** In Go's notation, such as `4m0s`. */
export type Duration = string;

export interface Argument {
  name: string;
  value: string;
}

export interface ExtraVolume {
  name: string;
  hostPath: string;
  mountPath: string;
  readOnly?: boolean;
  pathType?: string;
}

export interface Component {
  extraArgs?: Argument[];
  extraVolumes?: ExtraVolume[];
  extraEnvs?: EnvVar[];
}

export interface ImageOverride {
  imageRepository?: string;
  imageTag?: string;
}

interface LocalEtcd extends ImageOverride {
  dataDir: string;
  extraArgs?: Argument[];
  extraEnvs?: EnvVar[];
  serverCertSANs?: string[];
  peerCertSANs?: string[];
}

export interface ExternalEtcd {
  endpoints: string[];
  /** Where etcd serves HTTP, if it keeps that apart from gRPC. */
  httpEndpoints?: string[];
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

/** nodeboot talks to etcd in HTTP, and the API server in gRPC. */
export function httpEndpointsOf({ endpoints, httpEndpoints }: ExternalEtcd): string[] {
  return httpEndpoints?.length ? httpEndpoints : endpoints;
}

export type KeyAlgorithm = 'RSA-2048' | 'RSA-3072' | 'RSA-4096' | 'ECDSA-P256' | 'ECDSA-P384';

export interface ClusterConfiguration {
  clusterName: string;
  /** With its `v`. */
  kubernetesVersion: string;
  controlPlaneEndpoint?: string;
  certificatesDir: string;
  imageRepository: string;
  encryptionAlgorithm: KeyAlgorithm;
  certificateValidityPeriod: Duration;
  caCertificateValidityPeriod: Duration;
  featureGates?: Record<string, boolean>;
  /** A subnet is one CIDR, or two joined by a comma for dual-stack. */
  networking: { serviceSubnet: string; podSubnet?: string; dnsDomain: string };
  /** Exactly one of the two is set. */
  etcd: { local?: LocalEtcd; external?: ExternalEtcd };
  apiServer: Component & { certSANs?: string[] };
  controllerManager: Component;
  scheduler: Component;
  dns: ImageOverride & { disabled?: boolean };
  proxy: { disabled?: boolean };
}

export interface NodeRegistration {
  name: string;
  /** With its `unix://`. */
  criSocket: string;
  taints: Taint[];
  kubeletExtraArgs: Argument[];
  ignorePreflightErrors: string[];
  imagePullPolicy: 'Always' | 'IfNotPresent' | 'Never';
  /** Images are pulled in parallel unless this is set. */
  imagePullSerial: boolean;
}

export interface ApiEndpoint {
  advertiseAddress: string;
  bindPort: number;
}

export interface Timeouts {
  controlPlaneComponentHealthCheck: Duration;
  kubeletHealthCheck: Duration;
  kubernetesAPICall: Duration;
  etcdAPICall: Duration;
  tlsBootstrap: Duration;
  discovery: Duration;
  upgradeManifests: Duration;
}

export interface BootstrapToken {
  /** Absent if the user gave none: the run generates one, and keeps it until it completes. */
  token?: string;
  description?: string;
  /** `0s` never expires. Exactly one of `ttl` and `expires` is set. */
  ttl?: Duration;
  expires?: string;
  usages: string[];
  groups: string[];
}

/** What InitConfiguration and JoinConfiguration have in common. */
export interface NodeConfiguration {
  nodeRegistration: NodeRegistration;
  timeouts: Timeouts;
  skipPhases: string[];
  dryRun: boolean;
  /** The directory is absolute. */
  patches?: { directory: string };
}

export interface InitConfiguration extends NodeConfiguration {
  bootstrapTokens: BootstrapToken[];
  localAPIEndpoint: ApiEndpoint;
  certificateKey?: string;
}

export interface TokenDiscovery {
  token: string;
  apiServerEndpoint: string;
  caCertHashes: string[];
  unsafeSkipCAVerification: boolean;
}

export interface JoinConfiguration extends NodeConfiguration {
  caCertPath: string;
  /** Exactly one of `bootstrapToken` and `file` is set. */
  discovery: { bootstrapToken?: TokenDiscovery; file?: { kubeConfigPath: string }; tlsBootstrapToken?: string };
  controlPlane?: { localAPIEndpoint: ApiEndpoint; certificateKey?: string };
}

export type UpgradeStep = 'apply' | 'node' | 'plan';

/** A manifest is an absolute path or a URL. */
export type PodNetwork = 'none' | 'bridge' | { manifests: string[] };

/** nodeboot's own document. Everything in it is optional. */
export interface NodebootConfiguration {
  podNetwork?: PodNetwork;
  virtualAddress?: string;
  backups?: Partial<BackupSettings>;
  renewCertificates?: boolean;
  approveKubeletCertificates?: boolean;
  encryptSecrets?: boolean;
}

export interface BackupSettings {
  every: Duration;
  keep: number;
  directory: string;
  /** Each archive's path is added as its last argument. */
  command?: string[];
}

/** Undefined for none. */
export function podNetworkOf({ nodeboot }: Pick<ClusterSettings, 'nodeboot'>): Exclude<PodNetwork, 'none'> | undefined {
  return nodeboot?.podNetwork === 'none' ? undefined : nodeboot?.podNetwork;
}

/** What all nodes share, and what the cluster stores. */
export interface ClusterSettings {
  cluster: ClusterConfiguration;
  /** A KubeletConfiguration: the user's own document at init, the stored one afterwards. */
  kubelet: JsonObject;
  /** A KubeProxyConfiguration, as the user wrote it. Empty without one. */
  proxy: JsonObject;
  /** Absent if it sets nothing. */
  nodeboot?: NodebootConfiguration;
}

/** Everything that determines a node's files, whether init, join or kubeadm set it up. */
export interface NodeSettings extends ClusterSettings {
  node: NodeRegistration;
  /** Only a control plane has one. */
  localAPIEndpoint?: ApiEndpoint;
  patchesDirectory?: string;
  /** The proxy variables of the shell that set the node up, with a complete NO_PROXY. They change only on request. */
  proxyEnvironment?: Record<string, string>;
  /** Defaults that were chosen for this host when it was set up. They are recorded so that they never change later. */
  detected?: { nodeIp?: string; resolvConf?: string };
  /** The fields that were set by flags, and are kept when a file omits them. Absent if unknown. */
  fieldsFromFlags?: string[];
  timeouts: Timeouts;
}

export interface ControlPlaneSettings extends NodeSettings {
  localAPIEndpoint: ApiEndpoint;
}

export function isControlPlane(settings: NodeSettings): settings is ControlPlaneSettings {
  return settings.localAPIEndpoint !== undefined;
}

/** A value that the user gave, and where. It lets a finding point at the line that caused it. */
export interface Origin {
  /** The document's kind, such as `ClusterConfiguration`. */
  kind: string;
  /** In v1beta4's terms. An argument is identified by its name: `apiServer.extraArgs.audit-log-path`. */
  field: string;
  /** A secret is masked. Each item of a list of strings is an origin of its own. */
  value: string;
  /** `cluster.yaml, line 9` or `--pod-network-cidr`. */
  where: string;
}

/** What comes with every configuration that was read from a file and flags. */
export interface Loaded {
  /** Warnings. Errors are thrown. */
  findings: Finding[];
  origins: Origin[];
}
