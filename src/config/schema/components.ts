// The keys and types of the kubelet's and kube-proxy's documents. The components judge the values themselves.
import * as z from 'zod';
import { durationOf, fields, flag, text, time, words } from './values.ts';

const WHOLE = 'must be a whole number';
const QUANTITY = 'must be a quantity such as 100Mi';

/** The minor version that added a field, for those that the oldest supported one lacks. */
export const ADDED_IN = new WeakMap<z.ZodType, number>();

function since(minor: number, schema: z.ZodType): z.ZodType {
  const field = schema.describe(`Since Kubernetes 1.${minor}.`);
  ADDED_IN.set(field, minor);
  return field;
}

/** Fields of one type. */
function each(schema: z.ZodType, names: string): Record<string, z.ZodType> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, schema]));
}

const int32 = z.int32('must be a whole number of at most 32 bits');
const int64 = z.number().refine(Number.isInteger, WHOLE);
const level = z.uint32(`${WHOLE}, 0 or more`);
const duration = text
  .refine((value) => durationOf(value.replace(/^[-+]/, '')) !== undefined, 'must be a duration in h, m or s')
  .meta({ examples: ['30s'] });
const quantity = z
  .union([text.regex(/^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$/, QUANTITY), z.number()], QUANTITY)
  .meta({ examples: ['100Mi'] });
const featureGates = z.record(text, flag);

const logOutput = fields({ splitStream: flag, infoBufferSize: quantity });
const logging = fields({
  format: text,
  flushFrequency: z.union([duration, int64], 'must be a duration, or nanoseconds').meta({ examples: ['5s'] }),
  verbosity: level,
  vmodule: z.array(fields({ filePattern: text, verbosity: level })),
  options: fields({ text: logOutput, json: logOutput }),
});

export const kubeletSchema = fields({
  ...each(
    flag,
    `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
    failCgroupV1 failSwapOn kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains
    protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault serializeImagePulls
    serverTLSBootstrap`,
  ),
  ...each(
    text,
    `address cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
    containerRuntimeEndpoint contentType cpuManagerPolicy hairpinMode healthzBindAddress imageServiceEndpoint
    kubeReservedCgroup kubeletCgroups memoryManagerPolicy podCIDR podLogsDir providerID reservedSystemCPUs resolvConf
    showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile
    tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir`,
  ),
  ...each(
    duration,
    `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ),
  ...each(
    int32,
    `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort
    imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst
    kubeAPIQPS maxParallelImagePulls maxPods nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podsPerCore port
    readOnlyPort registryBurst registryPullQPS`,
  ),
  ...each(int64, 'maxOpenFiles podPidsLimit'),
  ...each(words, 'allowedUnsafeSysctls clusterDNS enforceNodeAllocatable tlsCipherSuites'),
  ...each(
    z.record(text, text),
    `cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod kubeReserved
    qosReserved systemReserved topologyManagerPolicyOptions`,
  ),
  authentication: fields({
    anonymous: fields({ enabled: flag }),
    webhook: fields({ enabled: flag, cacheTTL: duration }),
    x509: fields({ clientCAFile: text }),
  }),
  authorization: fields({ mode: text, webhook: fields(each(duration, 'cacheAuthorizedTTL cacheUnauthorizedTTL')) }),
  featureGates,
  logging,
  memorySwap: fields({ swapBehavior: text }),
  memoryThrottlingFactor: z.number(),
  registerWithTaints: z.array(fields({ ...each(text, 'key value effect'), timeAdded: time })),
  reservedMemory: z.array(fields({ numaNode: int32, limits: z.record(text, quantity) })),
  shutdownGracePeriodByPodPriority: z.array(fields({ priority: int32, shutdownGracePeriodSeconds: int64 })),
  staticPodURLHeader: z.record(text, words),
  tracing: fields({ endpoint: text, samplingRatePerMillion: int32 }),

  crashLoopBackOff: since(32, fields({ maxContainerRestartPeriod: duration })),
  singleProcessOOMKill: since(32, flag),
  imagePullCredentialsVerificationPolicy: since(33, text),
  mergeDefaultEvictionSettings: since(33, flag),
  preloadedImagesVerificationAllowlist: since(33, words),
  userNamespaces: since(33, fields({ idsPerPod: int64 })),
  memoryReservationPolicy: since(36, text),
  tlsCurvePreferences: since(36, z.array(int32)),
  defaultPodSysctls: since(37, z.record(text, text)),
});

const syncPeriods = each(duration, 'syncPeriod minSyncPeriod');
const packetRules = { masqueradeAll: flag, masqueradeBit: int32, ...syncPeriods };

export const kubeProxySchema = fields({
  ...each(flag, 'bindAddressHardFail enableProfiling windowsRunAsService'),
  ...each(
    text,
    `bindAddress clusterCIDR detectLocalMode healthzBindAddress hostnameOverride metricsBindAddress mode portRange
    showHiddenMetricsForVersion`,
  ),
  clientConnection: fields({
    ...each(text, 'kubeconfig acceptContentTypes contentType'),
    qps: z.number(),
    burst: int32,
  }),
  configSyncPeriod: duration,
  conntrack: fields({
    ...each(int32, 'maxPerCore min'),
    ...each(duration, 'tcpCloseWaitTimeout tcpEstablishedTimeout udpStreamTimeout udpTimeout'),
    tcpBeLiberal: flag,
  }),
  detectLocal: fields(each(text, 'bridgeInterface interfaceNamePrefix')),
  featureGates,
  iptables: fields({ ...packetRules, localhostNodePorts: flag }),
  ipvs: fields({
    scheduler: text,
    excludeCIDRs: words,
    strictARP: flag,
    ...syncPeriods,
    ...each(duration, 'tcpFinTimeout tcpTimeout udpTimeout'),
  }),
  logging,
  nftables: fields(packetRules),
  nodePortAddresses: words,
  oomScoreAdj: int32,
  winkernel: fields({
    ...each(text, 'networkName rootHnsEndpointName sourceVip'),
    ...each(flag, 'enableDSR forwardHealthCheckVip'),
  }),
});
