import { basename } from 'node:path';
import { checkKubeletService } from '../../src/diagnosis/checks/own-service.ts';
import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import type { Files } from '../../src/host/files.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { KUBELET_CONFIG, manifestPath, MANIFESTS_DIR, STATIC_PODS } from '../../src/model/paths.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import { writeSelfSigned } from '../../src/node/kubelet/self-signed.ts';
import {
  enableRuntime,
  installKubeletService,
  isActive,
  isKubeletActive,
  KUBELET,
  repairKubeletService,
  restartKubelet,
} from '../../src/node/kubelet/service.ts';
import { extend, type Step, type Workflow } from '../../src/pipeline/phase.ts';

/** `getCredentials` returns whether it wrote credentials that a running kubelet has not loaded. */
export function kubeletStartStep<Input>(
  getCredentials: (context: NodeContext<Input>, isActive: boolean) => Promise<boolean> = async () => false,
): Step<NodeContext<Input>> {
  return {
    name: 'kubelet-start',
    summary: "Write the kubelet's settings, install its service, and start or restart it",
    isEssential: true,
    writesFiles: true,
    async run(context) {
      const { host, init, settings } = context;
      // Again, since scripts often skip preflight.
      const [before, objections] = await Promise.all([
        init.state(KUBELET),
        checkKubeletService({ ...context, ...settings, cluster: settings }),
      ]);
      enforceChecks(context, settings, objections);
      const [wasActive, hasConfig] = [isActive(before), await host.files.exists(KUBELET_CONFIG)];
      const files = getCredentials(context, wasActive).then(async () => {
        // A kubelet that has a configuration may be making its own at this moment.
        if (!hasConfig) await writeSelfSigned(context);
        await convergeKubeletFiles(context);
      });
      // The service depends on the configuration that will be on disk. Where there is none yet, the settings say it all.
      const service = (hasConfig ? files : Promise.resolve()).then(() => installKubeletService(context, before));
      // Neither is left half done when the other fails.
      await Promise.allSettled([files, service]);
      await Promise.all([files, service]);
      await restartKubelet(context, { enable: true, wasActive });
      await enableRuntime(context);
      return changedIf(true, context.init.title);
    },
    async repair(context) {
      const wasActive = await isKubeletActive(context);
      const changes = [
        await getCredentials(context, wasActive),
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

/**
 * A static pod of the operator's, such as kube-vip, may mount admin.conf, and the runtime makes a directory of a mount
 * source that is missing. Without such a pod the kubelet need not wait for those keys.
 */
export async function withForeignPods<C>(files: Files, workflow: Workflow<C>, after: string[]): Promise<Workflow<C>> {
  const own = STATIC_PODS.map((name) => basename(manifestPath(name)));
  const names = await files.list(MANIFESTS_DIR).catch(() => []);
  if (names.every((name) => name.startsWith('.') || own.includes(name))) return workflow;
  const phases = workflow.phases.map((phase) => (phase.name === 'kubelet-start' ? extend(phase, { after }) : phase));
  return { ...workflow, phases };
}
