import { changedIf, skipped } from '../../src/model/outcome.ts';
import { addonObjects, applyAddon, editablePart, isDisabled, workloadName, type Addon } from '../../src/node/addons.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { noteGenerated } from '../../src/node/generated.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';

function addonStep(name: Addon, title: string): Step<ControlPlaneContext> {
  return {
    name,
    summary: `Install ${title}`,
    flags: ['print-manifest'],
    async run(context) {
      const { host, settings, api } = context;
      if (isDisabled(settings, name)) return skipped(`${title} is disabled in the configuration`);
      const objects = await addonObjects(host, settings, name);
      for (const workload of objects.slice(-1)) noteGenerated(context, workloadName(workload), editablePart(workload));
      return changedIf(await applyAddon(await api(), objects));
    },
  };
}

export const addonPhase: Group<ControlPlaneContext> = {
  name: 'addon',
  summary: 'Install CoreDNS and kube-proxy',
  phases: [addonStep('coredns', 'CoreDNS'), addonStep('kube-proxy', 'kube-proxy')],
};
