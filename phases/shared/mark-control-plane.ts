import { changedIf } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { markControlPlane } from '../../src/node/node-object.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const markControlPlaneStep: Step<NodeContext> = {
  name: 'mark-control-plane',
  summary: 'Label and taint the Node as a control plane',
  isEssential: true,
  run: async (context) => changedIf(await markControlPlane(context)),
};
