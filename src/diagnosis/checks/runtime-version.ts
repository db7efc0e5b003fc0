import { runtimeName } from '../../cri/process.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { CheckContext } from './context.ts';

/** The first minor whose kubelet needs the CRI call RuntimeConfig. */
const REQUIRED_FROM = 38;

export async function checkRuntimeVersion({ cri, runtime, kubeletVersion }: CheckContext): Promise<Finding[]> {
  const [{ status, reportedDriver }, kubelet] = await Promise.all([runtime(), kubeletVersion()]);
  if (!status || reportedDriver || !kubelet || kubelet.minor < REQUIRED_FROM - 1) return [];
  const { name, version } = await cri.version();
  const cause = `${runtimeName(cri.socket)} lacks the CRI call RuntimeConfig, which the kubelet needs from 1.${REQUIRED_FROM}.`;
  return [
    (kubelet.minor >= REQUIRED_FROM ? errorFinding : warningFinding)('runtime-too-old', cause, {
      evidence: [{ source: cri.socket, lines: [`${name} ${version}`] }],
      remedies: [advice('Upgrade the runtime first: containerd to 2.0 or later, CRI-O to the version of Kubernetes.')],
      check: 'ContainerRuntimeVersion',
    }),
  ];
}
