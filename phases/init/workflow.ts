import { runPreflight } from '../../src/diagnosis/preflight.ts';
import type { ControlPlaneSettings } from '../../src/model/config.ts';
import type { ApiContext } from '../../src/node/context.ts';
import type { PreflightChoices } from '../../src/node/set-up/options.ts';
import { plannedPods } from '../../src/node/set-up/planned-pods.ts';
import { after, each, type Step, type Workflow } from '../../src/pipeline/phase.ts';
import { certsPhase } from '../shared/certs.ts';
import { controlPlanePhase } from '../shared/control-plane.ts';
import { kubeconfigPhase } from '../shared/kubeconfig.ts';
import { kubeletStartStep } from '../shared/kubelet-start.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { uploadConfigPhase } from '../shared/upload-config.ts';
import { waitControlPlanePhase } from '../shared/wait-control-plane.ts';
import { waitEndpointStep } from '../shared/wait-endpoint.ts';
import { addonPhase } from './addon.ts';
import { bootstrapTokenPhase, type BootstrapTokenContext } from './bootstrap-token.ts';
import { etcdPhase } from './etcd.ts';
import { kubeletFinalizePhase } from './kubelet-finalize.ts';
import { showJoinCommandStep, type ShowJoinContext } from './show-join-command.ts';
import { uploadCertsPhase } from './upload-certs.ts';
import { waitKubeProxyStep } from './wait-kube-proxy.ts';

export type InitContext = ApiContext<ControlPlaneSettings> &
  BootstrapTokenContext &
  ShowJoinContext & { preflight: PreflightChoices };

const preflightStep: Step<InitContext> = {
  name: 'preflight',
  summary: 'Check the host, and pull the images',
  async run(context) {
    const { host, settings, origins, init, installed, preflight } = context;
    const { node, localAPIEndpoint, patchesDirectory } = settings;
    const subject = { node, localAPIEndpoint, patchesDirectory, cluster: settings, origins, init, installed };
    const pods = preflight.finished ? undefined : await plannedPods(host, settings);
    return runPreflight(context, { command: 'init', stage: 'all', pods, ...subject, ...preflight });
  },
};

const API = ['wait-control-plane/apiserver'];

export const initWorkflow: Workflow<InitContext> = {
  command: 'init',
  phases: [
    preflightStep,
    after(['preflight'], certsPhase),
    kubeconfigPhase,
    etcdPhase,
    controlPlanePhase,
    after(['certs/ca', 'kubeconfig/kubelet'], kubeletStartStep),
    after(
      ['certs', 'etcd', 'kubelet-start', 'kubeconfig/admin', 'kubeconfig/super-admin'],
      waitControlPlanePhase('control-plane'),
    ),
    after(API, uploadConfigPhase),
    after([...API, 'certs'], uploadCertsPhase),
    after(['wait-control-plane/kubelet'], markControlPlaneStep),
    after(API, bootstrapTokenPhase),
    after(['wait-control-plane'], kubeletFinalizePhase),
    after(API, addonPhase),
    after(['addon/kube-proxy', 'wait-control-plane'], waitKubeProxyStep),
    after(
      ['upload-config', 'upload-certs', 'mark-control-plane', 'bootstrap-token', 'kubelet-finalize', 'addon'],
      waitEndpointStep,
    ),
    after(['wait-endpoint'], showJoinCommandStep),
  ],
  heldBack: {
    // Keys are handed out in the order asked for: first to the kubelet and etcd, then the API server, then the rest.
    ...each(
      [
        'certs/front-proxy-ca',
        'certs/sa',
        'certs/apiserver',
        'certs/apiserver-kubelet-client',
        'certs/apiserver-etcd-client',
      ],
      ['kubeconfig/kubelet', 'etcd'],
    ),
    ...each(
      [
        'certs/etcd-healthcheck-client',
        'kubeconfig/admin',
        'kubeconfig/super-admin',
        'kubeconfig/controller-manager',
        'kubeconfig/scheduler',
      ],
      ['control-plane/apiserver'],
    ),
    // Started any sooner, these two take the cores that the API server needs and then sit out their back-offs.
    ...each(['control-plane/controller-manager', 'control-plane/scheduler'], ['wait-control-plane/apiserver-start']),
    'addon/coredns': ['wait-kube-proxy'],
  },
};

/** What a finished node runs again. The administrator's super-admin.conf is often put away on purpose. */
export const LOCAL_INIT_PHASES = [
  'certs',
  ...['admin', 'kubelet', 'controller-manager', 'scheduler'].map((name) => `kubeconfig/${name}`),
  'etcd',
  'control-plane',
  'kubelet-start',
  'wait-control-plane',
  'show-join-command',
];

export const ESSENTIAL_INIT_PHASES = [
  'control-plane',
  'kubelet-start',
  'upload-config',
  'mark-control-plane',
  'bootstrap-token',
];
