import { changedIf, unchanged, type Outcome } from '../src/model/outcome.ts';
import type { NodeContext, NodeWork } from '../src/node/context.ts';
import { convergeKubeletFiles } from '../src/node/kubelet/files.ts';
import * as service from '../src/node/kubelet/service.ts';
import type { Step } from '../src/pipeline/phase.ts';

export async function startKubelet(work: NodeWork, hasNewCredentials = false): Promise<Outcome> {
  const [wasAbout, wroteFiles] = await Promise.all([service.isKubeletAbout(work), convergeKubeletFiles(work)]);
  const definedService = await service.convergeKubeletService(work);
  if (work.owner === 'operator' && !wroteFiles && !definedService && !hasNewCredentials) {
    if (!wasAbout) service.reportStoppedKubelet(work);
    return unchanged(work.init.title);
  }
  await service.startKubeletAfresh(work, { wasAbout });
  return changedIf(true, work.init.title);
}

export const kubeletStartStep: Step<NodeContext> = {
  name: 'kubelet-start',
  summary: "Write the kubelet's settings, install its service, and start or restart it",
  run: (work) => startKubelet(work),
};
