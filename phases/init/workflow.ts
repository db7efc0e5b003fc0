import type { LoadedInit } from '../../src/config/load-init.ts';
import { createKeyFile } from '../../src/lifecycle/encryption/key-file.ts';
import { podNetworkOf } from '../../src/model/config.ts';
import { changedIf } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { cniConfigsOf } from '../../src/node/pod-network/bridge.ts';
import { notePodNetwork } from '../../src/node/pod-network/status.ts';
import { prepareInit, type InitInput, type InitOptions } from '../../src/node/set-up/init.ts';
import { runSetup } from '../../src/node/set-up/run.ts';
import { extend, type Workflow } from '../../src/pipeline/phase.ts';
import type { Session } from '../../src/state/session.ts';
import { installPhase, onNode } from '../install/steps.ts';
import { certsPhase } from '../shared/certs.ts';
import { checkKubeletStep } from '../shared/check-kubelet.ts';
import { controlPlanePhase, etcdPhase } from '../shared/control-plane.ts';
import { encryptionPhase, withEncryption } from '../shared/encryption.ts';
import { kubeconfigPhase } from '../shared/kubeconfig.ts';
import { kubeletStartStep, withForeignPods } from '../shared/kubelet-start.ts';
import { kubeletCertificateStep, scheduleStep, unusedMaintenance } from '../shared/maintenance.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { podNetworkPhase } from '../shared/pod-network.ts';
import { uploadConfigPhase } from '../shared/upload-config.ts';
import { virtualAddressStep } from '../shared/virtual-address.ts';
import { waitControlPlanePhase } from '../shared/wait-control-plane.ts';
import { waitEndpointStep } from '../shared/wait-endpoint.ts';
import { waitKubeProxyStep } from '../shared/wait-kube-proxy.ts';
import { addonPhase } from './addon.ts';
import { bootstrapTokenStep } from './bootstrap-token.ts';
import { kubeletFinalizePhase } from './kubelet-finalize.ts';
import { preflightStep } from './preflight.ts';
import { showJoinCommandStep } from './show-join-command.ts';
import { uploadCertsStep } from './upload-certs.ts';

const API = 'wait-control-plane/apiserver';
/** A kubeadm script that skips `wait-control-plane` expects no waiting at all, so nodeboot's extra waits go too. */
const skippedWith = 'wait-control-plane';

const encryptionKeyStep = withEncryption<InitInput>({
  name: 'encryption-key',
  summary: 'With encryptSecrets, generate the first key',
  after: ['certs/sa'],
  run: async (context) => changedIf(await createKeyFile(context)),
});

export const initWorkflow: Workflow<ControlPlaneContext<InitInput>> = {
  command: 'init',
  phases: [
    onNode<InitInput>(installPhase),
    extend(preflightStep, { after: ['install'] }),
    extend(certsPhase, { flags: ['kubeconfig'] }),
    extend(kubeconfigPhase, { flags: ['kubeconfig-dir'] }),
    encryptionKeyStep,
    etcdPhase,
    controlPlanePhase,
    extend(virtualAddressStep, { after: ['certs/ca'] }),
    extend(kubeletStartStep(), { after: ['certs/ca', 'kubeconfig/kubelet'] }),
    extend(waitControlPlanePhase('control-plane'), {
      after: ['certs', 'etcd', 'kubelet-start', 'kubeconfig/admin', 'kubeconfig/super-admin'],
    }),
    extend(uploadConfigPhase, { after: [API], flags: ['kubeconfig'] }),
    extend(uploadCertsStep, { after: [API, 'certs'], flags: ['kubeconfig'] }),
    extend(markControlPlaneStep, { after: ['wait-control-plane/kubelet'], flags: ['kubeconfig'] }),
    extend(bootstrapTokenStep, { after: [API], flags: ['kubeconfig'] }),
    extend(kubeletFinalizePhase, { after: ['wait-control-plane'] }),
    extend(addonPhase, { after: [API], flags: ['kubeconfig'] }),
    extend(encryptionPhase, { after: [API, 'certs', 'mark-control-plane'] }),
    extend(kubeletCertificateStep, { after: ['upload-config', 'mark-control-plane', 'kubelet-finalize'], skippedWith }),
    extend(checkKubeletStep, { after: ['upload-config', 'kubelet-finalize', 'kubelet-certificate'], skippedWith }),
    extend(waitKubeProxyStep(15_000), { after: ['addon/kube-proxy', 'kubelet-finalize'], skippedWith }),
    extend(podNetworkPhase(['addon/coredns']), {
      after: [API, 'wait-control-plane/controller-manager'],
      flags: ['kubeconfig'],
    }),
    extend(waitEndpointStep, {
      after: [
        'virtual-address',
        'upload-config',
        'upload-certs',
        'mark-control-plane',
        'bootstrap-token',
        'kubelet-finalize',
        'addon',
      ],
      skippedWith,
    }),
    extend(scheduleStep, { after: ['encryption', 'kubelet-finalize'] }),
    extend(showJoinCommandStep, {
      after: ['wait-endpoint', 'check-kubelet', 'wait-kube-proxy', 'pod-network', 'schedule'],
    }),
  ],
  heldBack: {
    'control-plane/apiserver': ['encryption-key'],
    // Started earlier, these two compete with the API server for CPU, and then have to wait out their back-offs.
    'control-plane/controller-manager': ['wait-control-plane/apiserver-start'],
    'control-plane/scheduler': ['wait-control-plane/apiserver-start'],
    // If CoreDNS or an add-on connects to the API's Service before kube-proxy has written its rule, it hangs for 30 s.
    'addon/coredns': ['wait-kube-proxy'],
    'pod-network/add-on': ['wait-kube-proxy'],
  },
};

export interface InitResult
  extends Pick<InitInput, 'certificateKey'>, Pick<InitInput['result'], 'join' | 'hasEndpoint'> {
  /** Whether the node was already set up before this run. */
  wasSetUp: boolean;
  /** Whether the pod network is the bridge, which admits no other node. */
  isOneNode: boolean;
  tokens: string[];
}

export async function runInit(session: Session, loaded: LoadedInit, options: InitOptions): Promise<InitResult> {
  const setup = await prepareInit(session, initWorkflow, loaded, options);
  const admins = ['kubeconfig/admin', 'kubeconfig/super-admin'];
  const selection = {
    ...setup.selection,
    omit: [...(setup.selection.omit ?? []), ...unusedMaintenance(setup.context)],
  };
  await runSetup(session, await withForeignPods(session.host.files, initWorkflow, admins), { ...setup, selection });
  if (options.phase === undefined) await notePodNetwork(setup.context);
  const { result, certificateKey, tokens } = setup.context.input;
  const wasSetUp = setup.mode.kind === 'repair';
  const isOneNode = podNetworkOf(setup.context.settings) === 'bridge' && !(await cniConfigsOf(setup.context)).other;
  return { wasSetUp, isOneNode, ...result, certificateKey, tokens: tokens.map(({ token }) => token) };
}
