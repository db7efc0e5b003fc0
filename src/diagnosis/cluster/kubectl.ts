import { kubeconfigPath } from '../../model/paths.ts';

/** A kubectl command that works on a control plane, whatever the user's own kubeconfig is. */
export function adminKubectl(...words: string[]): string[] {
  return ['kubectl', '--kubeconfig', kubeconfigPath('admin'), ...words];
}
