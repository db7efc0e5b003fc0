import { changedIf } from '../../src/model/outcome.ts';
import type { ApiContext } from '../../src/node/context.ts';
import { markControlPlane } from '../../src/node/node-object.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const markControlPlaneStep: Step<ApiContext> = {
  name: 'mark-control-plane',
  summary: 'Label and taint the Node as a control plane',
  run: async (context) => changedIf(await markControlPlane(context, await context.api())),
};
