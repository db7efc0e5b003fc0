import { isControlPlane } from '../../src/model/config.ts';
import { onControlPlane, type ControlPlaneContext, type NodeContext } from '../../src/node/context.ts';
import { notePodNetwork } from '../../src/node/pod-network/status.ts';
import { prepareJoin, type JoinContext, type JoinInput, type LoadedJoin } from '../../src/node/set-up/join.ts';
import { warnOfEtcdMember } from '../../src/node/set-up/left-member.ts';
import type { SetupOptions } from '../../src/node/set-up/options.ts';
import { runSetup } from '../../src/node/set-up/run.ts';
import { extend, nested, type Group, type Phase, type Workflow } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { installPhase, onNode } from '../install/steps.ts';
import { withForeignPods } from '../shared/kubelet-start.ts';
import { checkKubeletStep } from '../shared/check-kubelet.ts';
import { loadKeysStep, withEncryption } from '../shared/encryption.ts';
import { kubeletCertificateStep, scheduleStep } from '../shared/maintenance.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { waitPodNetworkStep } from '../shared/pod-network.ts';
import { virtualAddressStep } from '../shared/virtual-address.ts';
import { repairedIfChanged, waitControlPlanePhase } from '../shared/wait-control-plane.ts';
import { waitKubeProxyStep } from '../shared/wait-kube-proxy.ts';
import { controlPlanePreparePhase } from './control-plane-prepare.ts';
import { checkEtcdStep, etcdJoinStep } from './etcd.ts';
import { afterDiscovery, unlessPeersDiffer } from './guards.ts';
import { joinKubeletStartStep, kubeletWaitBootstrapStep } from './kubelet.ts';
import { afterBackground, joinPreflightStep } from './preflight.ts';

const PREPARE = 'control-plane-prepare';
const API = 'wait-control-plane/apiserver';
const API_START = 'wait-control-plane/apiserver-start';
const FOR_ETCD = ['certs/etcd-server', 'certs/etcd-peer', 'certs/etcd-healthcheck-client', 'kubeconfig/admin'];

const etcdJoin = unlessPeersDiffer(etcdJoinStep);

const controlPlaneJoinPhase: Group<ControlPlaneContext<JoinInput>> = {
  name: 'control-plane-join',
  summary: 'Make this node one of the control planes',
  // Before 1.33 kubeadm joined etcd here, and scripts still name this phase. After `etcd-join` it changes nothing.
  phases: [unlessPeersDiffer({ ...etcdJoinStep, name: 'etcd', repair: undefined }), markControlPlaneStep],
};

/** A join holds no Lease, so it leaves the later stages of the encryption to `maintain`. */
const maintenancePhase = nested<ControlPlaneContext<JoinInput>>({
  name: 'maintenance',
  summary: "Do this control plane's part of the cluster's NodebootConfiguration",
  phases: [withEncryption(loadKeysStep), extend(kubeletCertificateStep, { after: ['load-keys'] }), scheduleStep],
});

const phasesOfNode: Phase<NodeContext<JoinInput>>[] = [
  onControlPlane(controlPlanePreparePhase),
  extend(onControlPlane(checkEtcdStep), { after: FOR_ETCD.map((path) => `${PREPARE}/${path}`) }),
  extend(joinKubeletStartStep, { after: [`${PREPARE}/kubeconfig/kubelet`] }),
  extend(onControlPlane(etcdJoin), { after: ['check-etcd', 'kubelet-start'] }),
  extend(repairedIfChanged(kubeletWaitBootstrapStep), { after: ['kubelet-start', API] }),
  extend(onControlPlane(controlPlaneJoinPhase), { after: ['etcd-join', 'kubelet-wait-bootstrap'] }),
  extend(onControlPlane(waitControlPlanePhase(`${PREPARE}/control-plane`)), { after: ['etcd-join'] }),
  // If a firewall keeps it from hearing the holder, it takes the address, and must then be able to serve.
  extend(onControlPlane(virtualAddressStep), { after: [API] }),
  extend(onControlPlane(maintenancePhase), { after: ['control-plane-join', 'wait-control-plane'] }),
  ...[
    extend(checkKubeletStep, { after: ['maintenance'] }),
    afterBackground(waitKubeProxyStep(2000)),
    afterBackground(waitPodNetworkStep),
  ].map((step) => extend(step, { after: ['kubelet-wait-bootstrap'], skippedWith: 'kubelet-wait-bootstrap' })),
];

export const joinWorkflow: Workflow<JoinContext> = {
  command: 'join',
  phases: [
    afterDiscovery(onNode<JoinInput>(installPhase)),
    extend(joinPreflightStep, { after: ['install'] }),
    ...phasesOfNode.map(afterDiscovery),
  ],
  heldBack: {
    // No rotation goes on without a member of etcd, so keys that are fetched after this are not out of date.
    [`${PREPARE}/encryption-key`]: ['etcd-join'],
    // A learner rejects the API server's reads, and without an API server the other two would only back off.
    [`${PREPARE}/control-plane/apiserver`]: ['etcd-join', `${PREPARE}/encryption-key`],
    [`${PREPARE}/control-plane/controller-manager`]: [API_START],
    [`${PREPARE}/control-plane/scheduler`]: [API_START],
  },
};

export interface JoinResult {
  /** Whether the node was already set up before this run. */
  wasSetUp: boolean;
  nodeName: string;
  role: 'control-plane' | 'worker';
}

export async function runJoin(session: Session, loaded: LoadedJoin, options: SetupOptions): Promise<JoinResult> {
  const setup = await prepareJoin(session, joinWorkflow, loaded, options);
  const workflow = await withForeignPods(session.host.files, joinWorkflow, [`${PREPARE}/kubeconfig/admin`]);
  await runSetup(session, workflow, setup).catch(async (error: unknown) => {
    if (!session.host.isPreview) await warnOfEtcdMember(session, setup.state.journal);
    throw error;
  });
  const context = await setup.context.discover(session);
  if (options.phase === undefined) await notePodNetwork(context);
  const role = isControlPlane(context.settings) ? 'control-plane' : 'worker';
  return { wasSetUp: setup.mode.kind === 'repair', nodeName: context.settings.node.name, role };
}
