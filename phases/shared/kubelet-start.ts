import { changedIf, unchanged, type Outcome } from '../../src/model/outcome.ts';
import type { NodeContext, NodeWork } from '../../src/node/context.ts';
import { convergeKubeletFiles } from '../../src/node/kubelet/files.ts';
import * as service from '../../src/node/kubelet/service.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export async function startKubelet(context: NodeWork, hasNewCredentials = false): Promise<Outcome> {
  const [wasActive, wroteFiles] = await Promise.all([service.isKubeletActive(context), convergeKubeletFiles(context)]);
  const definedService = await service.convergeKubeletService(context);
  if (context.owner === 'operator' && !wroteFiles && !definedService && !hasNewCredentials) {
    if (!wasActive) service.reportStoppedKubelet(context);
    return unchanged(context.init.title);
  }
  await service.startKubeletAfresh(context, { wasActive });
  return changedIf(true, context.init.title);
}

export const kubeletStartStep: Step<NodeContext> = {
  name: 'kubelet-start',
  summary: "Write the kubelet's settings, install its service, and start or restart it",
  run: (context) => startKubelet(context),
};
