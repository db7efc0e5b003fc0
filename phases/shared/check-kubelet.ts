import { askKubelet } from '../../src/diagnosis/cluster/kubelet-api.ts';
import { checkKubeletConfig } from '../../src/diagnosis/cluster/kubelet-config.ts';
import { asWarning } from '../../src/diagnosis/components/component-finding.ts';
import { waitFor, type Pending } from '../../src/host/wait.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { Failure } from '../../src/model/failure.ts';
import { isError } from '../../src/model/finding.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { unchanged } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { KUBELET } from '../../src/node/kubelet/service.ts';
import type { Step } from '../../src/pipeline/phase.ts';

async function reportedConfig(context: NodeContext): Promise<JsonObject | undefined> {
  const { host, settings } = context;
  const view = { host, api: await context.api(), nodeName: settings.node.name, scope: 'cluster' } as const;
  let config: JsonObject | undefined;
  async function until(): Promise<true | Pending> {
    const answer = await askKubelet(view, view.nodeName);
    config = answer.config;
    // Only the user can approve that request, and only once this command has returned.
    if (answer.problem?.id === 'kubelet-serving-pending') context.report(asWarning(answer.problem));
    else if (answer.problem) return { reason: asWarning(answer.problem) };
    return true;
  }
  await waitFor(context, {
    what: 'the API server to reach the kubelet',
    timeoutMs: milliseconds(settings.timeouts.kubeletHealthCheck),
    intervalMs: 250,
    until,
  });
  return config;
}

export const checkKubeletStep: Step<NodeContext> = {
  name: 'check-kubelet',
  summary: 'Check that the kubelet runs with its configuration, and that the API server reaches it',
  showsAsDone: true,
  needsNoSettings: true,
  async run(context) {
    const { host, init, settings } = context;
    const config = isControlPlane(settings) ? await reportedConfig(context) : undefined;
    const { pid } = await init.state(KUBELET);
    const findings = pid === undefined || host.isPreview ? [] : await checkKubeletConfig(host, pid, config);
    if (findings.some(isError)) throw new Failure('failed', findings);
    findings.forEach(context.report);
    return unchanged(
      isControlPlane(settings) ? undefined : 'only doctor on a control plane can check that the API server reaches it',
    );
  },
};
