import { warningFinding } from '../../src/model/finding.ts';
import { changedIf } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import {
  enableRuntime,
  installKubeletService,
  isKubeletActive,
  KUBELET,
  repairKubeletService,
  restartKubelet,
} from '../../src/node/kubelet/service.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** `getCredentials` returns whether it wrote credentials that a running kubelet has not loaded. */
export function kubeletStartStep<Input>(
  getCredentials: (context: NodeContext<Input>) => Promise<boolean> = async () => false,
): Step<NodeContext<Input>> {
  return {
    name: 'kubelet-start',
    summary: "Write the kubelet's settings, install its service, and start or restart it",
    isEssential: true,
    writesFiles: true,
    async run(context) {
      await getCredentials(context);
      const [wasActive] = await Promise.all([isKubeletActive(context), convergeKubeletFiles(context)]);
      await installKubeletService(context);
      await enableRuntime(context);
      await restartKubelet(context, { enable: true, wasActive });
      return changedIf(true, context.init.title);
    },
    async repair(context) {
      const wasActive = await isKubeletActive(context);
      const changes = [
        await getCredentials(context),
        await convergeKubeletFiles(context),
        await repairKubeletService(context),
      ];
      if (changes.includes(true)) await restartKubelet(context, { enable: true, wasActive });
      else if (!wasActive) {
        const remedies = [{ kind: 'enable-service', service: KUBELET } as const];
        context.report(
          warningFinding('kubelet-not-running', 'The kubelet is not running, and was not started.', { remedies }),
        );
      }
      return changedIf(changes, context.init.title);
    },
  };
}
