import type { CriClient } from '../../cri/client.ts';
import type { Host } from '../../host/host.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { Origin } from '../../model/config.ts';
import type { StaticPodName } from '../../model/paths.ts';

export type ComponentName = 'kubelet' | StaticPodName;

/** For diagnosing a node's components, during a run or in doctor. */
export interface DiagnosisContext {
  host: Host;
  init: InitSystem;
  cri: CriClient;
  /** As the kubelet knows it. */
  nodeName: string;
  /** The cluster's `ca.crt`. */
  caPath: string;
  /** Where the user gave each value. */
  origins: Origin[];
  /** The other files in which a user would correct a setting of this component. */
  settingsFiles(component: ComponentName): Promise<string[]>;
}

/** For the start of a sentence. */
export const TITLES: Record<ComponentName, string> = {
  kubelet: 'The kubelet',
  etcd: 'etcd',
  'kube-apiserver': 'The API server',
  'kube-controller-manager': 'The controller manager',
  'kube-scheduler': 'The scheduler',
};

/** The static pods that each one needs, nearest to the root first. */
export const DEPENDENCIES: Record<StaticPodName, StaticPodName[]> = {
  etcd: [],
  'kube-apiserver': ['etcd'],
  'kube-controller-manager': ['etcd', 'kube-apiserver'],
  'kube-scheduler': ['etcd', 'kube-apiserver'],
};

/** Where administrators put extra kubelet flags, by distribution. */
export const KUBELET_OPERATOR_FILES = ['/etc/default/kubelet', '/etc/sysconfig/kubelet', '/etc/conf.d/kubelet'];
