import type { CriClient } from '../../cri/client.ts';
import { CriError } from '../../cri/error.ts';
import type { Workplace } from '../../host/wait.ts';
import { warningFinding } from '../../model/finding.ts';
import { runtimeServiceOf } from '../../../templates/services/kubelet.ts';

/** A runtime that cannot do it only earns a warning: a broken runtime is a common reason to reset. */
export async function removePods({ report }: Workplace, cri: CriClient): Promise<boolean> {
  const warn = (error: unknown): [] => {
    if (!(error instanceof CriError)) throw error;
    const service = runtimeServiceOf(cri.socket);
    report(
      warningFinding('reset-pods-left', `Pods may be left in the container runtime. ${error.message}`, {
        remedies: [
          ...(service ? [{ kind: 'restart-service', service } as const] : []),
          { kind: 'command', text: 'Then reset again.', argv: ['nodeboot', 'reset'] },
        ],
      }),
    );
    return [];
  };
  const sandboxes = await cri.listSandboxes().catch(warn);
  const remove = async (id: string): Promise<void> => {
    await cri.stopSandbox(id);
    await cri.removeSandbox(id);
  };
  await Promise.all(sandboxes.map(({ id }) => remove(id).catch(warn)));
  return sandboxes.length > 0;
}
