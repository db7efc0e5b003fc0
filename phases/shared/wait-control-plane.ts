import { waitFor, type Wait } from '../../src/host/wait.ts';
import { KubeClient } from '../../src/kube/client.ts';
import type { ControlPlaneSettings, Timeouts } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { changedIf, skipped, unchanged, type Outcome } from '../../src/model/outcome.ts';
import { kubeconfigPath, manifestPath, type StaticPodName } from '../../src/model/paths.ts';
import { localAccess } from '../../src/node/admin-api.ts';
import type { ApiContext, NodeWork } from '../../src/node/context.ts';
import { stopStaleContainers } from '../../src/node/loaded-inputs.ts';
import { followNewPeerUrl } from '../../src/node/peer-url.ts';
import * as readiness from '../../src/node/readiness.ts';
import { requireInput } from '../../src/node/require-input.ts';
import { after, optional, wrapped, type Group, type Phase, type Step } from '../../src/pipeline/phase.ts';

/** A finished node is waited for only once something on it had to be made again. */
export function unlessUntouched<Work extends Pick<NodeWork, 'owner' | 'hasChanged'>>(phase: Phase<Work>): Phase<Work> {
  return wrapped<Work, Work>(phase, async (context, run) =>
    context.owner === 'operator' && !context.hasChanged() ? skipped('the node is finished') : run(context),
  );
}

async function waitOver(
  context: NodeWork,
  pods: StaticPodName[],
  wait: Pick<Wait, 'what' | 'until'>,
  timeout: keyof Timeouts = 'controlPlaneComponentHealthCheck',
): Promise<void> {
  const timeoutMs = milliseconds(context.settings.timeouts[timeout]);
  await waitFor(context, { ...wait, timeoutMs, watch: (await context.watch()).over(pods) });
}

async function waitForApiServer(
  context: NodeWork<ControlPlaneSettings>,
  isThere: typeof readiness.apiServerIsReady,
): Promise<void> {
  // admin.conf has no rights in a new cluster yet, which is enough to ask whether it is ready and no more.
  const user = (await context.host.files.exists(kubeconfigPath('super-admin'))) ? 'super-admin' : 'admin';
  const api = new KubeClient(context, await localAccess(context, context.settings, user), { direct: true });
  await waitOver(context, ['kube-apiserver'], { what: 'the API server', until: () => isThere(api) });
}

const apiServerStart: Step<ApiContext<ControlPlaneSettings>> = {
  name: 'apiserver-start',
  summary: 'Wait until the API server is in the last step of its start',
  async run(context) {
    await requireInput(context.host, manifestPath('kube-apiserver'), 'init phase control-plane apiserver');
    const stopped = context.resuming && (await stopStaleContainers(context, ['etcd', 'kube-apiserver']));
    await waitForApiServer(context, readiness.roomForControllers(context.host.clock));
    return changedIf(stopped);
  },
};

const apiServer: Step<ApiContext<ControlPlaneSettings>> = {
  name: 'apiserver',
  summary: 'Wait until the API server is ready',
  after: ['wait-control-plane/apiserver-start'],
  async run(context) {
    await waitForApiServer(context, readiness.apiServerIsReady);
    return changedIf(context.resuming && (await followNewPeerUrl(context)));
  },
};

const kubelet: Step<ApiContext<ControlPlaneSettings>> = {
  name: 'kubelet',
  summary: 'Wait until the kubelet has registered its Node',
  after: ['wait-control-plane/apiserver'],
  async run(context) {
    const api = await context.api();
    const until: Wait['until'] = () => readiness.nodeIsRegistered(api, context.settings.node.name);
    await waitOver(context, [], { what: 'the Node to register', until }, 'kubeletHealthCheck');
    return unchanged();
  },
};

function controllerStep(
  name: readiness.Controller,
  title: string,
  isReady: typeof readiness.schedulerIsReady,
): Step<ApiContext<ControlPlaneSettings>> {
  const step = name.replace('kube-', '');
  return {
    name: step,
    summary: `Wait until ${title} is at work`,
    after: ['wait-control-plane/apiserver'],
    async run(context): Promise<Outcome> {
      if (!(await context.host.files.exists(manifestPath(name)))) return skipped(`there is no manifest for ${title}`);
      const stopped = context.resuming && (await stopStaleContainers(context, [name]));
      const api = await context.api();
      await waitOver(context, [name], { what: title, until: () => isReady(context.host, api) });
      return changedIf(stopped);
    },
  };
}

/** `manifests` is the path of the group that writes the static pods. */
export function waitControlPlanePhase(manifests: string): Group<ApiContext<ControlPlaneSettings>> {
  const controllers = [
    controllerStep('kube-controller-manager', 'the controller manager', readiness.controllerManagerIsReady),
    controllerStep('kube-scheduler', 'the scheduler', readiness.schedulerIsReady),
  ];
  return {
    name: 'wait-control-plane',
    summary: 'Wait until the control plane works',
    phases: [
      after([optional(`${manifests}/apiserver`)], apiServerStart),
      apiServer,
      kubelet,
      ...controllers.map((step) => after([optional(`${manifests}/${step.name}`)], step)),
    ].map(unlessUntouched),
  };
}
