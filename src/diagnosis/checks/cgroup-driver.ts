import { CriClient, runtimeCgroupDriver } from '../../cri/client.ts';
import { containerdConfigFile, runtimeName } from '../../cri/process.ts';
import type { NodeSettings } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, type CgroupDriver, type Remedy } from '../../model/remedy.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { kubeletSetting, type KubeletSources } from './kubelet-settings.ts';

/** A driver that the user set for this node. The one stored in the cluster only reflects its first node. */
async function chosenDriver(context: KubeletSources): Promise<{ driver: CgroupDriver; where: string } | undefined> {
  // A file that does not set it leaves the kubelet's default.
  const { value = 'cgroupfs', chosenIn } = await kubeletSetting(context, 'cgroupDriver', 'cgroup-driver');
  return chosenIn && (value === 'systemd' || value === 'cgroupfs') ? { driver: value, where: chosenIn } : undefined;
}

/** The user's choice, else the runtime's driver, else the init system's default. */
export async function nodeCgroupDriver(
  context: Pick<CheckContext, 'host' | 'init' | 'origins'> & { settings: NodeSettings },
): Promise<CgroupDriver> {
  const { host, init, settings, origins } = context;
  const { node, patchesDirectory } = settings;
  const chosen = await chosenDriver({ host, init, node, cluster: settings, origins, patchesDirectory });
  return chosen?.driver ?? (await runtimeCgroupDriver(new CriClient(host, node.criSocket))) ?? init.cgroupDriver;
}

export async function checkCgroupDriver(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, init, cri } = context;
  const [runtime, chosen] = await Promise.all([context.runtime(), chosenDriver(context)]);
  const name = runtimeName(cri.socket);
  const actual = runtime.driver;
  const hasSystemd = init.cgroupDriver === 'systemd' || (await host.files.exists('/run/systemd/system'));
  const setRuntime = (driver: CgroupDriver): Remedy =>
    name === 'containerd'
      ? { kind: 'set-cgroup-driver', configFile: containerdConfigFile(runtime), driver }
      : advice(`Set the cgroup driver of ${name} to ${driver}, and restart it.`);
  const findings: Finding[] = [];

  if (actual === 'systemd' && !hasSystemd) {
    const cause = `The cgroup driver of ${name} is systemd, which needs systemd, but this host's init is ${init.title}.`;
    findings.push(errorFinding('cgroup-driver-needs-systemd', cause, { remedies: [setRuntime('cgroupfs')] }));
  }
  if (!chosen) {
    if (actual !== 'cgroupfs' || init.cgroupDriver !== 'systemd') return findings;
    const cause = `${name} uses the cgroupfs driver under systemd. The kubelet will use it too, which works but can be unstable under load.`;
    return [warningFinding('cgroup-driver-unsuited', cause, { remedies: [setRuntime('systemd')] })];
  }

  const kubelet = `The kubelet's cgroup driver is set to ${chosen.driver} (${chosen.where})`;
  const follow = advice(`Change it to ${hasSystemd ? (actual ?? 'systemd') : 'cgroupfs'} (${chosen.where}).`);
  const possible = hasSystemd || chosen.driver === 'cgroupfs';
  if (runtime.reportedDriver && chosen.driver !== actual && findings.length === 0) {
    const cause = `${kubelet}, but ${name} reports ${actual}, which the kubelet will use instead.`;
    findings.push(warningFinding('cgroup-driver-mismatch', cause, { remedies: [follow] }));
  } else if (!possible) {
    const cause = `${kubelet}, which needs systemd, but this host's init is ${init.title}.`;
    findings.push(errorFinding('cgroup-driver-needs-systemd', cause, { remedies: [follow] }));
  } else if (actual && chosen.driver !== actual && findings.length === 0) {
    const cause = `${kubelet}, but ${name} uses ${actual}.`;
    const remedies = [setRuntime(chosen.driver), advice(`Or change the kubelet's to ${actual} (${chosen.where}).`)];
    findings.push(errorFinding('cgroup-driver-mismatch', cause, { remedies }));
  }
  return findings;
}
