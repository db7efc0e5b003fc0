import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { NEWEST_MINOR } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { minorOf } from '../../model/version.ts';
import type { ClusterCheckContext, CheckContext } from './context.ts';
import { installRemedy } from './packages.ts';

const MAX_SKEW = 3;

export async function checkKubelet({ host, kubeletVersion }: CheckContext): Promise<Finding[]> {
  if (await kubeletVersion()) return [];
  const kubelet = await host.processes.find('kubelet');
  const remedies = [await installRemedy(host, 'kubelet')];
  if (kubelet === undefined) return [errorFinding('program-missing', 'The kubelet is not installed.', { remedies })];
  const { status, stdout, stderr } = await host.processes.query([kubelet, '--version']);
  if (status === 0 || host.machine.uid !== 0) return [];
  const evidence = [{ source: `${kubelet} --version`, lines: `${stdout}${stderr}`.trim().split('\n').slice(-3) }];
  const cause = `${kubelet} does not run (exit status ${status}); it may be damaged, or built for another CPU or C library.`;
  return [errorFinding('kubelet-broken', cause, { evidence, remedies })];
}

export async function checkVersionSkew({ cluster, command, kubeletVersion }: ClusterCheckContext): Promise<Finding[]> {
  const version = cluster.cluster.kubernetesVersion;
  const minor = minorOf(version);
  const findings: Finding[] = [];
  if (minor > NEWEST_MINOR) {
    const cause = `Kubernetes ${version} is newer than 1.${NEWEST_MINOR}, the newest that this nodeboot knows.`;
    const remedies = [advice('Use a newer nodeboot.')];
    findings.push(warningFinding('kubernetes-newer-than-known', cause, { remedies, check: 'KubernetesVersion' }));
  }
  const kubelet = await kubeletVersion();
  if (kubelet && (kubelet.minor > minor || kubelet.minor < minor - MAX_SKEW)) {
    const newer = kubelet.minor > minor;
    const how = newer ? 'newer than' : `more than ${MAX_SKEW} minor versions behind`;
    const cause = `The kubelet, v${kubelet.major}.${kubelet.minor}.${kubelet.patch}, is ${how} the control plane, ${version}.`;
    const remedies = [
      advice(`Install a 1.${minor} kubelet${command === 'init' ? ', or change kubernetesVersion' : ''}.`),
    ];
    // kubeadm lets a newer kubelet join, and scripts count on that.
    const refuse = command === 'init' || (command === 'join' && !newer);
    findings.push((refuse ? errorFinding : warningFinding)('kubelet-version-skew', cause, { remedies }));
  }
  return findings;
}
