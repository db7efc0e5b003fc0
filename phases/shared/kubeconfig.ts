import type { KubeconfigName } from '../../src/model/paths.ts';
import { convergeKubeconfig } from '../../src/node/certificates/kubeconfig.ts';
import type { FilesContext } from '../../src/node/context.ts';
import { optional, type Group, type Step } from '../../src/pipeline/phase.ts';
import { KUBECONFIGS } from '../../src/pki/inventory.ts';

/** The steps for these kubeconfigs, or for all. */
export function kubeconfigSteps(names?: KubeconfigName[]): Step<FilesContext>[] {
  return KUBECONFIGS.filter(({ name }) => names?.includes(name) ?? true).map((entry) => ({
    name: entry.name,
    summary: `Write ${entry.purpose}`,
    after: [optional('certs/ca')],
    run: (context) => convergeKubeconfig(context, entry),
    // Administrators often move super-admin.conf off the node on purpose.
    repair: entry.name !== 'super-admin' || undefined,
  }));
}

export const kubeconfigPhase: Group<FilesContext> = {
  name: 'kubeconfig',
  summary: 'Write the kubeconfigs of the administrator and the components',
  writesFiles: true,
  phases: kubeconfigSteps(),
};
