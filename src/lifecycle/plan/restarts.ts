import { COMPONENTS } from '../../node/loaded-inputs.ts';
import { kubeletFilesOf, podsToReplace, type Plan } from './plan.ts';
import type { Merged } from './report.ts';

/** All that a plan restarts, in the order in which it does. `others` are those that restart for another reason. */
export function restartsOf(plan: Plan, objects: Merged[], others: string[] = []): string[] {
  const replaced = podsToReplace(plan);
  const addons = objects.filter(({ name, changes }) =>
    changes.some(({ field }) => name.startsWith('ConfigMap/') || field.startsWith('spec.template')),
  );
  const due = [
    ...replaced,
    // The kubelet starts no new etcd while an API server waits for the old one.
    ...(replaced.includes('etcd') ? ['kube-apiserver'] : []),
    ...(!plan.target.isUpgrade && kubeletFilesOf(plan).some(({ content }) => content !== undefined) ? ['kubelet'] : []),
    ...addons.map(({ name }) => name.replace(/.*\//, '')),
    ...others,
  ];
  return [...COMPONENTS, 'kube-proxy', 'coredns'].filter((name) => due.includes(name));
}
