import { warningFinding, type Finding } from '../../model/finding.ts';
import { explainKubeletExit, kubeletExits, type KubeletLog } from '../components/kubelet-log.ts';
import { kubeletStopped } from '../watching/kubelet.ts';
import type { DoctorContext } from './context.ts';

export async function examineKubelet(context: DoctorContext, log: KubeletLog): Promise<Finding[]> {
  const state = await context.init.state('kubelet');
  const last = kubeletExits(log, state.pid).at(-1);
  if (state.status === 'exiting' || (state.pid === undefined && last?.final)) {
    // One that has just been restarted by hand also counts as exiting, for a moment.
    if (last?.final || state.pid === undefined) return [await explainKubeletExit(context, log, last)];
  }
  if (state.pid === undefined && state.status !== 'running') return [kubeletStopped(state)];
  if (state.enabled) return [];
  return [
    warningFinding('service-not-at-boot', 'The kubelet is running, but does not start at boot.', {
      remedies: [{ kind: 'enable-service', service: 'kubelet' }],
    }),
  ];
}
