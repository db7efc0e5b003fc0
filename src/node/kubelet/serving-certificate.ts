import { waitFor } from '../../host/wait.ts';
import { warningFinding } from '../../model/finding.ts';
import { readCertificate, validityAt } from '../../pki/certificate.ts';
import { kubeletPkiDir } from '../../pki/kubelet-credentials.ts';
import * as requests from '../../state/serving-requests.ts';
import type { ControlPlaneContext } from '../context.ts';

/** A kubelet asks only once its Node has addresses, which a cloud provider may add much later. */
const PATIENCE_MS = 30_000;

/** `maintain` waits for this command to end, so a control plane approves its own kubelet's request itself. */
export async function approveOwnRequest(context: ControlPlaneContext): Promise<boolean> {
  const { host, settings, report } = context;
  const path = `${kubeletPkiDir(settings.node)}/kubelet-server-current.pem`;
  const deadline = host.clock.elapsed() + PATIENCE_MS;
  let hasApproved = false;
  const until = async (): Promise<boolean> => {
    const api = await context.api();
    const own = (await requests.pendingRequests(api)).filter((one) => requests.requesterOf(one) === settings.node.name);
    const verdicts = await requests.judgeRequests(host, api, settings, own);
    for (const { request, doubt } of verdicts)
      if (!doubt && (await requests.approveRequest(api, request))) hasApproved = true;
    const certificate = readCertificate(await host.files.read(path));
    if (certificate && validityAt(certificate, host.clock.now()) === 'valid') return true;
    if (host.clock.elapsed() < deadline) return false;
    const cause = 'The kubelet has no serving certificate yet. `nodeboot maintain` approves its request when it comes.';
    const doubts = requests.doubtFindings(verdicts);
    (doubts.length > 0 ? doubts : [warningFinding('kubelet-serving-pending', cause)]).forEach(report);
    return true;
  };
  await waitFor(context, { what: "the kubelet's serving certificate", timeoutMs: Infinity, intervalMs: 250, until });
  return hasApproved;
}
