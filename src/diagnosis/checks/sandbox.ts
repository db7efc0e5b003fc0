import type { CriClient } from '../../cri/client.ts';
import { CriError } from '../../cri/error.ts';
import { runtimeName } from '../../cri/process.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import type { CheckContext } from './context.ts';

const NAME = 'nodeboot-probe';
const LABEL = 'nodeboot.probe';

/** Starts an empty pod and removes it again. Unlike a check, it changes the host and needs the sandbox image. */
export async function probeSandbox({ cri, host, runtime }: CheckContext): Promise<Finding[]> {
  const { status, reportedDriver } = await runtime();
  const driver = reportedDriver ?? status?.settings.cgroupDriver;
  const sandboxes = await cri.listSandboxes();
  if (sandboxes.some(({ labels }) => LABEL in labels)) await removeProbes(cri);
  // A running pod is proof enough, and its kubelet would remove the probe as an orphan.
  if (sandboxes.some(({ ready, labels }) => ready && !(LABEL in labels))) return [];

  try {
    await cri.runSandbox({
      name: NAME,
      namespace: 'kube-system',
      // The runtime keeps the name of a sandbox that a killed run left half created.
      uid: `${NAME}-${host.clock.now()}`,
      labels: { [LABEL]: 'true' },
      cgroupDriver: driver,
    });
    return [];
  } catch (error) {
    if (!(error instanceof CriError)) throw error;
    const service = runtimeName(cri.socket);
    const noImage = /sandbox image|pull(ing)? image/i.test(error.details);
    const cause = `${service} cannot start a pod${noImage ? ': it cannot get its sandbox image' : ''}.`;
    return [
      errorFinding(noImage ? 'sandbox-image-unavailable' : 'sandbox-cannot-start', cause, {
        evidence: [{ source: cri.socket, lines: [error.details] }],
        remedies: [{ kind: 'read-log', service }],
        check: noImage ? 'SandboxImage' : 'Sandbox',
      }),
    ];
  } finally {
    await removeProbes(cri);
  }
}

/** The kubelet removes any leftover probe, so a failure here is not fatal. */
async function removeProbes(cri: CriClient): Promise<void> {
  try {
    for (const { id } of await cri.listSandboxes({ labels: { [LABEL]: 'true' } })) {
      await cri.stopSandbox(id);
      await cri.removeSandbox(id);
    }
  } catch (error) {
    if (!(error instanceof CriError)) throw error;
  }
}
