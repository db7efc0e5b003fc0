import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { StaticPodName } from '../../src/model/paths.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { convergeStaticPod } from '../../src/node/static-pod.ts';
import { optional, wrapped, type Group, type Step } from '../../src/pipeline/phase.ts';

/** `after` names the phases whose files the pod reads, since a running kubelet starts the pod at once. */
function staticPodStep(pod: StaticPodName, title: string, after: string[]): Step<ControlPlaneContext> {
  return {
    name: pod.replace('kube-', ''),
    summary: `Write ${title}'s static pod`,
    after,
    run: async (context) => changedIf(await convergeStaticPod(context, pod)),
    repair: true,
  };
}

export const controlPlanePhase: Group<ControlPlaneContext> = {
  name: 'control-plane',
  summary: "Write the control plane's static pods",
  isEssential: true,
  writesFiles: true,
  phases: [
    staticPodStep('kube-apiserver', 'the API server', [
      'certs/apiserver',
      'certs/apiserver-kubelet-client',
      'certs/apiserver-etcd-client',
      'certs/front-proxy-client',
      optional('certs/sa'),
    ]),
    staticPodStep('kube-controller-manager', 'the controller manager', [
      ...['certs/ca', 'certs/front-proxy-ca', 'certs/sa'].map(optional),
      'kubeconfig/controller-manager',
    ]),
    staticPodStep('kube-scheduler', 'the scheduler', ['kubeconfig/scheduler']),
  ],
};

export const etcdPhase: Group<ControlPlaneContext> = {
  name: 'etcd',
  summary: 'Set up etcd on this node',
  writesFiles: true,
  phases: [
    wrapped<ControlPlaneContext>(
      { ...staticPodStep('etcd', 'etcd', ['certs/etcd-server', 'certs/etcd-peer']), name: 'local' },
      async (context, run) => (context.settings.cluster.etcd.local ? run(context) : skipped('etcd is external')),
    ),
  ],
};
