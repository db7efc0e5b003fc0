import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { CriClient } from '../../cri/client.ts';
import type { Host } from '../../host/host.ts';
import { MOUNTINFO, parseMounts } from '../../host/mounts.ts';
import { codeOf, Failure } from '../../model/failure.ts';
import type { Finding } from '../../model/finding.ts';
import { parseVersion } from '../../model/version.ts';
import { checkAdvertiseAddress, checkNodeIp, checkOldBridge, checkRanges, checkRoutes } from './addresses.ts';
import { checkCgroupDriver } from './cgroup-driver.ts';
import { checkCgroups, checkCgroupVersion } from './cgroups.ts';
import type { Check, ClusterInspection, Inspection, Subject } from './check.ts';
import { checkClockAgainstApi, checkClockAgainstCa, checkClockIsSet } from './clock.ts';
import { checkKernelLog, checkOuterRuntime, isContainer } from './container.ts';
import { checkExternalEtcd } from './external-etcd.ts';
import {
  checkBridgeNetfilter,
  checkConntrackLimit,
  checkForwarding,
  checkKubeletSysctls,
  checkMountPropagation,
} from './kernel-settings.ts';
import { checkKernel, checkMountTable } from './kernel.ts';
import { checkEtcdDirectory, checkLeftoverCa, checkLeftoverFiles } from './leftovers.ts';
import { checkDataIsOnDisk } from './memory-file-systems.ts';
import { checkHostname, checkMachineId, checkResolvConf } from './names.ts';
import { checkFirewalld, checkPorts } from './ports.ts';
import { checkCniPlugins, checkOciRuntime, checkPrograms } from './programs.ts';
import { checkProxy, checkRuntimeProxy } from './proxy.ts';
import { checkDiskSpace, checkSize, checkUser } from './resources.ts';
import { askRuntime } from './runtime-facts.ts';
import { checkRuntime, checkRuntimeRoot } from './runtime.ts';
import { checkPodsHaveInputs, checkPodsKeepData } from './static-pods.ts';
import { checkSwap } from './swap.ts';
import { checkKubelet, checkVersionSkew } from './versions.ts';

/** `host` is what can be judged before the cluster's settings are known, and `cluster` is the rest. */
export type Stage = 'all' | 'host' | 'cluster';

const HOST_CHECKS: Check[] = [
  checkUser,
  checkSize,
  checkKernel,
  checkCgroups,
  checkMountTable,
  checkMountPropagation,
  checkKubelet,
  checkPrograms,
  checkOuterRuntime,
  checkRuntime,
  checkRuntimeRoot,
  checkOciRuntime,
  checkCniPlugins,
  checkNodeIp,
  checkHostname,
  checkMachineId,
  checkClockIsSet,
  checkLeftoverFiles,
];

const CLUSTER_CHECKS: Check<ClusterInspection>[] = [
  checkVersionSkew,
  checkCgroupVersion,
  checkCgroupDriver,
  checkSwap,
  checkKernelLog,
  checkKubeletSysctls,
  checkConntrackLimit,
  checkForwarding,
  checkBridgeNetfilter,
  checkDiskSpace,
  checkPorts,
  checkFirewalld,
  checkAdvertiseAddress,
  checkRoutes,
  checkRanges,
  checkOldBridge,
  checkResolvConf,
  checkProxy,
  checkRuntimeProxy,
  checkClockAgainstCa,
  checkClockAgainstApi,
  checkLeftoverCa,
  checkEtcdDirectory,
  checkDataIsOnDisk,
  checkPodsKeepData,
  checkPodsHaveInputs,
  checkExternalEtcd,
];

/** These bear on making a node, or on the shell that makes it, and say nothing about one that is made. */
const ONLY_BEFOREHAND = new Set<Check<ClusterInspection>>([
  checkUser,
  checkSize,
  checkHostname,
  checkFirewalld,
  checkProxy,
  checkConntrackLimit,
  checkExternalEtcd,
]);

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= read());
}

export function inspect(host: Host, subject: Subject): Inspection {
  const cri = new CriClient(host, subject.node.criSocket);
  return {
    ...subject,
    host,
    cri,
    runtime: once(() => askRuntime(host, cri)),
    mounts: once(async () => parseMounts((await host.files.tryRead(MOUNTINFO)) ?? '')),
    inContainer: once(() => isContainer(host)),
    kubeletVersion: async () => parseVersion((await installedKubeletVersion(host)) ?? ''),
  };
}

export function knowsCluster(inspection: Inspection): inspection is ClusterInspection {
  return inspection.cluster !== undefined;
}

/** Side by side. The findings come in the order of the lists above, and none comes twice. */
export async function runChecks(inspection: Inspection, stage: Stage): Promise<Finding[]> {
  const start = <Needs extends Inspection>(checks: Check<Needs>[], needs: Needs): Promise<Finding[]>[] =>
    checks
      .filter((check) => !inspection.finished || !ONLY_BEFOREHAND.has(check as Check))
      .map((check) => check(needs).catch(asUnknown));
  const findings = await Promise.all([
    ...(stage === 'cluster' ? [] : start(HOST_CHECKS, inspection)),
    ...(stage !== 'host' && knowsCluster(inspection) ? start(CLUSTER_CHECKS, inspection) : []),
  ]);
  inspection.host.signal.throwIfAborted();
  return [...new Map(findings.flat().map((finding) => [finding.cause, finding])).values()];
}

/** What cannot be read or reached is unknown, not wrong. Any other error is a bug, and must show. */
function asUnknown(error: unknown): Finding[] {
  if (codeOf(error) !== undefined || error instanceof Failure) return [];
  throw error;
}
