import type { ControlPlaneSettings } from '../src/model/config.ts';
import type { KubeconfigName } from '../src/model/paths.ts';
import type { FilesContext } from '../src/node/context.ts';
import { optional, type Group, type Step } from '../src/pipeline/phase.ts';
import { convergeKubeconfig } from '../src/pki/converge-kubeconfig.ts';
import { KUBECONFIGS } from '../src/pki/inventory.ts';

type Context = FilesContext<ControlPlaneSettings>;

/** The steps for these kubeconfigs, or for all. */
export function kubeconfigSteps(names?: KubeconfigName[]): Step<Context>[] {
  return KUBECONFIGS.filter(({ name }) => names?.includes(name) ?? true).map((entry) => ({
    name: entry.name,
    summary: `Write ${entry.purpose}`,
    after: [optional('certs/ca')],
    run: (work) => convergeKubeconfig(work, entry),
  }));
}

export const kubeconfigPhase: Group<Context> = {
  name: 'kubeconfig',
  summary: 'Write the kubeconfigs of the administrator and the components',
  phases: kubeconfigSteps(),
};
