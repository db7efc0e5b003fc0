import type { ControlPlaneSettings } from '../../src/model/config.ts';
import { after, each, type Workflow } from '../../src/pipeline/phase.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { unlessUntouched, waitControlPlanePhase } from '../shared/wait-control-plane.ts';
import { asControlPlane, asMember, unlessPeersDiffer, type JoinContext, type MemberContext } from './context.ts';
import { controlPlanePreparePhase } from './control-plane-prepare.ts';
import { checkEtcdStep, etcdJoinStep } from './etcd.ts';
import { joinKubeletStartStep, kubeletWaitBootstrapStep } from './kubelet.ts';
import { joinPreflightStep } from './preflight.ts';

const PREPARE = 'control-plane-prepare';
const API = ['wait-control-plane/apiserver'];
const prepare = (...paths: string[]): string[] => paths.map((path) => `${PREPARE}/${path}`);
const FOR_KUBELET = prepare('kubeconfig/kubelet');
const FOR_ETCD = prepare('certs/etcd-server', 'certs/etcd-peer', 'certs/etcd-healthcheck-client', 'kubeconfig/admin');
const FOR_API = prepare(
  'certs/apiserver',
  'certs/apiserver-kubelet-client',
  'certs/front-proxy-client',
  'certs/apiserver-etcd-client',
);
const joinEtcd = unlessPeersDiffer<MemberContext<ControlPlaneSettings>>(etcdJoinStep);

export const joinWorkflow: Workflow<JoinContext> = {
  command: 'join',
  phases: [
    joinPreflightStep,
    after(['preflight'], asControlPlane(controlPlanePreparePhase)),
    after(FOR_ETCD, asControlPlane(checkEtcdStep)),
    after(['preflight', ...FOR_KUBELET], asMember(joinKubeletStartStep)),
    after(['check-etcd', 'kubelet-start'], asControlPlane(joinEtcd)),
    after(['kubelet-start', ...API], asMember(unlessUntouched(kubeletWaitBootstrapStep))),
    after(
      ['etcd-join', 'kubelet-wait-bootstrap'],
      asControlPlane({
        name: 'control-plane-join',
        summary: 'Make this node one of the control planes',
        // Before 1.33 kubeadm joined etcd here, and its scripts still name the phase. It finds the member added.
        phases: [{ ...joinEtcd, name: 'etcd' }, markControlPlaneStep],
      }),
    ),
    after(['etcd-join'], asControlPlane(waitControlPlanePhase(`${PREPARE}/control-plane`))),
  ],
  heldBack: {
    // Keys are handed out in the order asked for, so those that are needed first ask first.
    ...each(FOR_ETCD, FOR_KUBELET),
    ...each([...FOR_API, ...prepare('kubeconfig/controller-manager', 'kubeconfig/scheduler')], FOR_ETCD),
    // A learner refuses the API server's reads, and the other two would only back off.
    ...each(prepare('control-plane/apiserver'), ['etcd-join']),
    ...each(prepare('control-plane/controller-manager', 'control-plane/scheduler'), API),
  },
};

/** What a finished node runs again. */
export const LOCAL_JOIN_PHASES = [
  ...prepare('certs', 'kubeconfig', 'control-plane'),
  'kubelet-start',
  'etcd-join',
  'kubelet-wait-bootstrap',
  'wait-control-plane',
];

export function essentialJoinPhases({ controlPlane }: { controlPlane: boolean }): string[] {
  return [
    'kubelet-start',
    ...(controlPlane ? [`${PREPARE}/control-plane`, 'control-plane-join/mark-control-plane'] : []),
  ];
}
