import { changedIf, unchanged, type Outcome } from '../src/model/outcome.ts';
import type { NodeContext, NodeWork } from '../src/node/context.ts';
import { convergeKubeletFiles } from '../src/node/kubelet/files.ts';
import * as service from '../src/node/kubelet/service.ts';
import type { Step } from '../src/pipeline/phase.ts';

/** `credentials` is being made meanwhile, and tells whether it changed anything. */
export async function startKubelet(work: NodeWork, credentials: Promise<boolean> | boolean = false): Promise<Outcome> {
  const prepare = async (): Promise<{ wasAbout: boolean; changed: boolean }> => {
    const [wasAbout, files] = await Promise.all([service.isKubeletAbout(work), convergeKubeletFiles(work)]);
    // After the files: under some inits a service runs as soon as it is defined.
    return { wasAbout, changed: (await service.convergeKubeletService(work)) || files };
  };
  const [{ wasAbout, changed }, renewed] = await Promise.all([prepare(), credentials]);
  if (work.owner === 'operator' && !changed && !renewed) {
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
