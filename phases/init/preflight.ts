import { runPreflight } from '../../src/diagnosis/preflight.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import type { InitInput } from '../../src/node/set-up/init.ts';
import { plannedPods } from '../../src/node/static-pod.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const preflightStep: Step<ControlPlaneContext<InitInput>> = {
  name: 'preflight',
  summary: 'Check the host, and pull the images',
  isCheck: true,
  needsNoSettings: true,
  flags: ['fix'],
  async run(context) {
    const { host, settings, origins, init, installed } = context;
    const { preflight, addOn } = context.input;
    const { node, localAPIEndpoint, patchesDirectory } = settings;
    const subject = { node, localAPIEndpoint, patchesDirectory, cluster: settings, origins, init, installed };
    const pods = preflight.finished ? undefined : await plannedPods(host, settings);
    return runPreflight(context, { command: 'init', stage: 'all', pods, addOn, ...subject, ...preflight });
  },
};
