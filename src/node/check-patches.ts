import { coreDnsDeployment } from '../../templates/coredns.ts';
import { kubeProxyDaemonSet } from '../../templates/kube-proxy.ts';
import { clusterKubeletConfig } from '../../templates/kubelet-config.ts';
import { Report } from '../config/report.ts';
import type { Host } from '../host/host.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { applyPatches } from '../patches/apply.ts';
import { readPatches } from '../patches/read.ts';
import { plannedPods } from './static-pod.ts';

async function tryPatches(host: Host, directory: string, settings: NodeSettings, report: Report): Promise<void> {
  const check = { report, version: settings.cluster.kubernetesVersion };
  await applyPatches(host, directory, 'kubeletconfiguration', clusterKubeletConfig(settings), check);
  if (!isControlPlane(settings)) return;
  await plannedPods(host, { ...settings, patchesDirectory: directory });
  await applyPatches(host, directory, 'corednsdeployment', coreDnsDeployment(settings.cluster));
  await applyPatches(host, directory, 'kubeproxydaemonset', kubeProxyDaemonSet(settings));
}

/**
 * Fails as `invalid` if the patches cannot be read or, given `settings`, do not apply. It writes nothing, and returns a
 * warning for each file that is not a patch, and for each doubtful key that a patch gives the kubelet.
 */
export async function checkPatches(
  host: Host,
  directory: string | undefined,
  settings?: NodeSettings,
): Promise<Finding[]> {
  if (directory === undefined) return [];
  try {
    const { ignored } = await readPatches(host.files, directory);
    const report = new Report();
    if (settings) await tryPatches(host, directory, settings, report);
    return [...ignored, ...report.conclude()];
  } catch (error) {
    throw error instanceof Failure ? new Failure('invalid', error.findings) : error;
  }
}
