import {
  KUBELET_CONFIG,
  KUBELET_DIR,
  KUBELET_FLAGS_ENV,
  kubeconfigPath,
  MANIFESTS_DIR,
} from '../../src/model/paths.ts';
import type { ServiceSpec } from '../../src/model/service.ts';

type Options = Pick<ServiceSpec, 'program' | 'environment' | 'hostSettings'> & { runtimeService?: string };

/** Reads the same files as the upstream packages' service, so that kubeadm can manage it too. */
export function kubeletService({ program, environment, hostSettings, runtimeService }: Options): ServiceSpec {
  return {
    name: 'kubelet',
    description: 'Kubernetes node agent',
    program,
    arguments: [
      `--bootstrap-kubeconfig=${kubeconfigPath('bootstrap-kubelet')}`,
      `--kubeconfig=${kubeconfigPath('kubelet')}`,
      `--config=${KUBELET_CONFIG}`,
    ],
    environmentFiles: [KUBELET_FLAGS_ENV, '/etc/default/kubelet', '/etc/sysconfig/kubelet'],
    argumentVariables: ['KUBELET_KUBEADM_ARGS', 'KUBELET_EXTRA_ARGS'],
    requiredFiles: [KUBELET_FLAGS_ENV, KUBELET_CONFIG, kubeconfigPath('kubelet'), kubeconfigPath('bootstrap-kubelet')],
    environment,
    directories: [KUBELET_DIR, MANIFESTS_DIR],
    hostSettings,
    after: runtimeService === undefined ? [] : [runtimeService],
  };
}

const RUNTIME_SERVICES: [RegExp, string][] = [
  [/containerd/, 'containerd'],
  [/cri-?o\b/, 'crio'],
  [/cri-dockerd/, 'cri-docker'],
];

/** The usual name of the service behind a CRI socket. */
export function runtimeServiceOf(criSocket: string): string | undefined {
  return RUNTIME_SERVICES.find(([socket]) => socket.test(criSocket))?.[1];
}
