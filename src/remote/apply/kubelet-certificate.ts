import { poll } from '../../host/wait.ts';
import { isError } from '../../model/finding.ts';
import type { RemoteHost } from '../remote-host.ts';
import { readStatus } from '../survey.ts';
import { clusterOf, type ApplyContext } from './context.ts';

const PATIENCE_MS = 30_000;
const WITHOUT_CERTIFICATE = ['kubelet-serving-pending', 'kubelet-unreachable'];

/** The schedules wait for this run's Lease, so the run has a worker's request approved. A control plane does that itself. */
export async function waitForCertificate(context: ApplyContext, host: RemoteHost): Promise<void> {
  const nodeboot = context.clusterWide.NodebootConfiguration ?? context.storedNodeboot;
  if (!nodeboot?.approveKubeletCertificates || host.isControlPlane) return;
  const { clock } = context.host;
  const deadline = clock.elapsed() + PATIENCE_MS;
  const until = async (): Promise<boolean> => {
    const { findings } = await clusterOf(context).kubectl.host.ask(['maintain', '--only=kubelet-certificates']);
    await readStatus(context, host);
    const problems = host.status?.findings.filter(({ id }) => WITHOUT_CERTIFICATE.includes(id)) ?? [];
    if (problems.length > 0 && clock.elapsed() < deadline) return false;
    const reasons = problems.length > 0 ? [...findings, ...problems] : [];
    context.shared.warnings.push(
      ...reasons.map((one) => (isError(one) ? { ...one, severity: 'warning' as const } : one)),
    );
    return true;
  };
  await poll(context, { what: "the kubelet's serving certificate", timeoutMs: Infinity, intervalMs: 1000, until });
}
