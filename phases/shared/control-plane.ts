import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { changedIf } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { convergeStaticPod } from '../../src/node/static-pod.ts';
import { optional, type Group, type Step } from '../../src/pipeline/phase.ts';

// Each comes after the files that its pod reads, since a kubelet that is running starts the pod at once.

export const apiServerStep: Step<NodeContext<ControlPlaneSettings>> = {
  name: 'apiserver',
  summary: "Write the API server's static pod",
  after: [
    'certs/apiserver',
    'certs/apiserver-kubelet-client',
    'certs/apiserver-etcd-client',
    'certs/front-proxy-client',
    optional('certs/sa'),
  ],
  run: async (context) => changedIf(await convergeStaticPod(context, 'kube-apiserver')),
};

export const controllerManagerStep: Step<NodeContext<ControlPlaneSettings>> = {
  name: 'controller-manager',
  summary: "Write the controller manager's static pod",
  after: [...['certs/ca', 'certs/front-proxy-ca', 'certs/sa'].map(optional), 'kubeconfig/controller-manager'],
  run: async (context) => changedIf(await convergeStaticPod(context, 'kube-controller-manager')),
};

export const schedulerStep: Step<NodeContext<ControlPlaneSettings>> = {
  name: 'scheduler',
  summary: "Write the scheduler's static pod",
  after: ['kubeconfig/scheduler'],
  run: async (context) => changedIf(await convergeStaticPod(context, 'kube-scheduler')),
};

export const controlPlanePhase: Group<NodeContext<ControlPlaneSettings>> = {
  name: 'control-plane',
  summary: "Write the control plane's static pods",
  phases: [apiServerStep, controllerManagerStep, schedulerStep],
};
