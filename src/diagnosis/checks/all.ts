import { codeOf, Failure } from '../../model/failure.ts';
import type { Finding } from '../../model/finding.ts';
import { checkAdvertiseAddress, checkNodeIp, checkRoutes } from './addresses.ts';
import { checkOldBridge } from './bridge.ts';
import { checkCgroupDriver } from './cgroup-driver.ts';
import { checkCgroups, checkCgroupVersion } from './cgroups.ts';
import { checkClockAgainstApi, checkClockAgainstCa, checkClockIsSet } from './clock.ts';
import { checkKernelLog, checkOuterRuntime } from './container.ts';
import { knowsCluster, type CheckContext, type ClusterCheckContext } from './context.ts';
import { checkEviction } from './eviction.ts';
import { checkExternalEtcd } from './external-etcd.ts';
import { checkFirewalld, checkUfw } from './firewall.ts';
import {
  checkBridgeNetfilter,
  checkConntrackLimit,
  checkForwarding,
  checkKubeletSysctls,
  checkMountPropagation,
} from './kernel-settings.ts';
import { checkKernel, checkMountTable } from './kernel.ts';
import { checkEtcdDirectory, checkLeftoverCa, checkLeftoverFiles } from './leftovers.ts';
import { checkMaintenance } from './maintenance.ts';
import { checkDataIsOnDisk } from './memory-file-systems.ts';
import { checkHostname, checkMachineId, checkResolvConf } from './names.ts';
import { checkKubeletService } from './own-service.ts';
import { checkPodsHaveInputs } from './pod-inputs.ts';
import { checkPodNetwork } from './pod-network.ts';
import { checkPorts } from './ports.ts';
import { checkCniPlugins, checkKubelet, checkOciRuntime, checkPrograms, checkVersionSkew } from './programs.ts';
import { checkProxy, checkRuntimeProxy } from './proxy.ts';
import { checkRanges } from './ranges.ts';
import { checkKubeletAtBoot, checkSettingsAtBoot, withContradictions } from './reboot.ts';
import { checkEtcdSpace, checkFullFileSystems, checkSize, checkSwap, checkUser } from './resources.ts';
import { checkRuntimeVersion } from './runtime-version.ts';
import { checkRuntime, checkRuntimeRoot } from './runtime.ts';
import { checkSelinux } from './selinux.ts';
import { checkVirtualAddress } from './virtual-address.ts';
import { checkPodsKeepData } from './written-paths.ts';

/** A join runs the `host` checks before discovery, and the `cluster` checks once it has the cluster's settings. */
export type Stage = 'all' | 'host' | 'cluster';

/** A check only reads. It returns an error for what will certainly fail, and nothing for what it cannot read. */
type Check = {
  /** For `--ignore-preflight-errors`. A finding's own `check`, such as `Port-6443`, takes precedence. */
  name?: string;
  /** Skipped on a node that is already set up. */
  setupOnly?: boolean;
} & (
  | { stage: 'host'; run(context: CheckContext): Promise<Finding[]> }
  | { stage: 'cluster'; run(context: ClusterCheckContext): Promise<Finding[]> }
);

/** To add a check, write its function, list it here, and define its finding in src/model/findings/. */
const CHECKS: Check[] = [
  { run: checkUser, stage: 'host', name: 'IsPrivilegedUser', setupOnly: true },
  { run: checkSize, stage: 'host', setupOnly: true },
  { run: checkFullFileSystems, stage: 'host', name: 'DiskSpace' },
  { run: checkKernel, stage: 'host', name: 'SystemVerification' },
  { run: checkCgroups, stage: 'host', name: 'SystemVerification' },
  { run: checkMountTable, stage: 'host', name: 'MountTable' },
  { run: checkMountPropagation, stage: 'cluster', name: 'MountPropagation' },
  { run: checkKubelet, stage: 'host', name: 'KubeletVersion' },
  { run: checkPrograms, stage: 'host' },
  { run: checkOuterRuntime, stage: 'host', name: 'OuterRuntime' },
  { run: checkRuntime, stage: 'host', name: 'CRI' },
  { run: checkRuntimeRoot, stage: 'host', name: 'RuntimeRoot' },
  { run: checkRuntimeVersion, stage: 'host' },
  { run: checkKubeletAtBoot, stage: 'host', name: 'InitSystem' },
  { run: checkOciRuntime, stage: 'host' },
  { run: checkCniPlugins, stage: 'host', name: 'CNIPlugins' },
  { run: checkNodeIp, stage: 'host', name: 'NodeIP' },
  { run: checkHostname, stage: 'host', name: 'Hostname', setupOnly: true },
  { run: checkMachineId, stage: 'host', name: 'MachineID' },
  { run: checkClockIsSet, stage: 'host', name: 'Clock' },
  { run: checkLeftoverFiles, stage: 'host' },
  { run: checkKubeletService, stage: 'cluster', setupOnly: true },
  { run: checkVersionSkew, stage: 'cluster', name: 'KubeletVersion' },
  { run: checkCgroupVersion, stage: 'cluster', name: 'SystemVerification' },
  { run: checkCgroupDriver, stage: 'cluster', name: 'CgroupDriver' },
  { run: checkSwap, stage: 'cluster', name: 'Swap' },
  { run: checkKernelLog, stage: 'cluster', name: 'Kmsg' },
  { run: checkKubeletSysctls, stage: 'cluster', name: 'KubeletSysctls' },
  { run: checkConntrackLimit, stage: 'cluster', name: 'ConntrackLimit', setupOnly: true },
  { run: checkForwarding, stage: 'cluster' },
  { run: checkBridgeNetfilter, stage: 'cluster', name: 'BridgeNetfilter' },
  { run: checkSettingsAtBoot, stage: 'cluster' },
  { run: checkEtcdSpace, stage: 'cluster', name: 'DiskSpace' },
  { run: checkEviction, stage: 'cluster' },
  { run: checkPorts, stage: 'cluster' },
  { run: checkFirewalld, stage: 'cluster', name: 'Firewalld' },
  { run: checkUfw, stage: 'cluster', name: 'Ufw' },
  { run: checkAdvertiseAddress, stage: 'cluster', name: 'AdvertiseAddress' },
  { run: checkVirtualAddress, stage: 'cluster', name: 'VirtualAddress', setupOnly: true },
  { run: checkRoutes, stage: 'cluster', name: 'DefaultRoute' },
  { run: checkRanges, stage: 'cluster', name: 'NetworkRanges' },
  { run: checkOldBridge, stage: 'cluster', name: 'CNIBridge' },
  { run: checkPodNetwork, stage: 'cluster', name: 'PodNetwork', setupOnly: true },
  { run: checkResolvConf, stage: 'cluster', name: 'ResolvConf' },
  { run: checkProxy, stage: 'cluster' },
  { run: checkRuntimeProxy, stage: 'cluster', name: 'RuntimeProxy' },
  { run: checkClockAgainstCa, stage: 'cluster', name: 'Clock' },
  { run: checkClockAgainstApi, stage: 'cluster', name: 'Clock' },
  { run: checkLeftoverCa, stage: 'cluster' },
  { run: checkEtcdDirectory, stage: 'cluster' },
  { run: checkDataIsOnDisk, stage: 'cluster', name: 'DataInMemory' },
  { run: checkSelinux, stage: 'cluster', name: 'SELinux' },
  { run: checkPodsKeepData, stage: 'cluster', name: 'WrittenPaths' },
  { run: checkPodsHaveInputs, stage: 'cluster' },
  {
    run: async ({ host, cluster, localAPIEndpoint }) => (localAPIEndpoint ? checkMaintenance(host, cluster) : []),
    stage: 'cluster',
    setupOnly: true,
  },
  { run: checkExternalEtcd, stage: 'cluster', name: 'ExternalEtcdVersion', setupOnly: true },
];

/** Runs the checks concurrently. The findings are in the order of the list, without duplicates. */
export async function runChecks(context: CheckContext, stage: Stage): Promise<Finding[]> {
  const checks = CHECKS.filter(
    (check) => (stage === 'all' || stage === check.stage) && !(check.setupOnly && context.finished),
  );
  const findings = await Promise.all(checks.map((check) => runCheck(context, check)));
  context.host.signal.throwIfAborted();
  return [...new Map(findings.flat().map((finding) => [finding.cause, finding])).values()];
}

async function runCheck(context: CheckContext, check: Check): Promise<Finding[]> {
  try {
    const findings =
      check.stage === 'host' ? await check.run(context) : knowsCluster(context) ? await check.run(context) : [];
    const named = findings.map((finding) => ({ ...finding, check: finding.check ?? check.name }));
    return await Promise.all(named.map((finding) => withContradictions(context.host, finding)));
  } catch (error) {
    // What cannot be read or reached is unknown, not wrong. Any other error is a bug.
    if (codeOf(error) !== undefined || error instanceof Failure) return [];
    throw error;
  }
}
