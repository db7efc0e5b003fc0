import type { ControlPlaneSettings } from '../../src/model/config.ts';
import type { KubeconfigName } from '../../src/model/paths.ts';
import { convergeKubeconfig } from '../../src/node/certificates/kubeconfig.ts';
import type { FilesContext } from '../../src/node/context.ts';
import { optional, type Group, type Step } from '../../src/pipeline/phase.ts';
import { KUBECONFIGS } from '../../src/pki/inventory.ts';

/** The steps for these kubeconfigs, or for all. */
export function kubeconfigSteps(names?: KubeconfigName[]): Step<FilesContext<ControlPlaneSettings>>[] {
  return KUBECONFIGS.filter(({ name }) => names?.includes(name) ?? true).map((entry) => ({
    name: entry.name,
    summary: `Write ${entry.purpose}`,
    after: [optional('certs/ca')],
    run: (context) => convergeKubeconfig(context, entry),
  }));
}

export const kubeconfigPhase: Group<FilesContext<ControlPlaneSettings>> = {
  name: 'kubeconfig',
  summary: 'Write the kubeconfigs of the administrator and the components',
  phases: kubeconfigSteps(),
};
