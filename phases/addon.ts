import type { ControlPlaneSettings } from '../src/model/config.ts';
import { changedIf, skipped } from '../src/model/outcome.ts';
import { addonObjects, applyAddon, isDisabled, type Addon } from '../src/node/addons.ts';
import type { ApiContext } from '../src/node/context.ts';
import type { Group, Step } from '../src/pipeline/phase.ts';

function addonStep(name: Addon, title: string): Step<ApiContext<ControlPlaneSettings>> {
  return {
    name,
    summary: `Install ${title}`,
    async run({ host, settings, api }) {
      if (isDisabled(settings, name)) return skipped(`${title} is disabled in the configuration`);
      return changedIf(await applyAddon(await api(), await addonObjects(host, settings, name)));
    },
  };
}

export const addonPhase: Group<ApiContext<ControlPlaneSettings>> = {
  name: 'addon',
  summary: 'Install CoreDNS and kube-proxy',
  phases: [addonStep('coredns', 'CoreDNS'), addonStep('kube-proxy', 'kube-proxy')],
};
