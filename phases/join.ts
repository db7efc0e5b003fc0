import { after, type Workflow } from '../src/pipeline/phase.ts';
import { controlPlanePreparePhase } from './control-plane-prepare.ts';
import { checkEtcdStep, etcdJoinStep } from './etcd-join.ts';
import { asControlPlane, asMember, type JoinContext } from './join-context.ts';
import { joinKubeletStartStep, kubeletWaitBootstrapStep } from './join-kubelet.ts';
import { joinPreflightStep } from './join-preflight.ts';
import { markControlPlaneStep } from './mark-control-plane.ts';
import { unlessUntouched, waitControlPlanePhase } from './wait-control-plane.ts';

const PREPARE = 'control-plane-prepare';
const API = ['wait-control-plane/apiserver'];
const ETCD_CERTS = ['etcd-server', 'etcd-peer', 'etcd-healthcheck-client'].map((name) => `${PREPARE}/certs/${name}`);

export const joinWorkflow: Workflow<JoinContext> = {
  command: 'join',
  phases: [
    joinPreflightStep,
    after(['preflight'], asControlPlane(controlPlanePreparePhase)),
    after([...ETCD_CERTS, `${PREPARE}/kubeconfig/admin`], asControlPlane(checkEtcdStep)),
    after(['preflight', `${PREPARE}/kubeconfig/kubelet`], asMember(joinKubeletStartStep)),
    after(['check-etcd', 'kubelet-start'], asControlPlane(etcdJoinStep)),
    after(['kubelet-start', ...API], asMember(unlessUntouched(kubeletWaitBootstrapStep))),
    after(
      ['etcd-join', 'kubelet-wait-bootstrap'],
      asControlPlane({
        name: 'control-plane-join',
        summary: 'Make this node one of the control planes',
        // Before 1.33 kubeadm joined etcd here, and its scripts still name the phase. It finds the member added.
        phases: [{ ...etcdJoinStep, name: 'etcd' }, markControlPlaneStep],
      }),
    ),
    after(['etcd-join'], asControlPlane(waitControlPlanePhase(`${PREPARE}/control-plane`))),
  ],
  heldBack: {
    // A learner refuses the API server's reads, and the other two would only back off.
    [`${PREPARE}/control-plane/apiserver`]: ['etcd-join'],
    [`${PREPARE}/control-plane/controller-manager`]: API,
    [`${PREPARE}/control-plane/scheduler`]: API,
  },
};

/** What a finished node runs again. */
export const LOCAL_JOIN_PHASES = [
  ...['certs', 'kubeconfig', 'control-plane'].map((name) => `${PREPARE}/${name}`),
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
