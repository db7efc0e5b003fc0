import { waitFor, type Wait } from '../src/host/wait.ts';
import { KubeClient } from '../src/kube/client.ts';
import type { ControlPlaneSettings, Timeouts } from '../src/model/config.ts';
import { milliseconds } from '../src/model/duration.ts';
import { changedIf, skipped, unchanged, type Outcome } from '../src/model/outcome.ts';
import { kubeconfigPath, manifestPath, type StaticPodName } from '../src/model/paths.ts';
import { localAccess } from '../src/node/admin-api.ts';
import type { ApiContext, NodeWork } from '../src/node/context.ts';
import { followNewPeerUrl } from '../src/node/peer-url.ts';
import * as readiness from '../src/node/readiness.ts';
import { requireInput } from '../src/node/require-input.ts';
import { stopStaleContainers } from '../src/node/loaded-inputs.ts';
import { after, optional, wrapped, type Group, type Phase, type Step } from '../src/pipeline/phase.ts';

type Context = ApiContext<ControlPlaneSettings>;

/** A finished node is waited for only once something on it had to be made again. */
export function unlessUntouched<Work extends Pick<NodeWork, 'owner' | 'hasChanged'>>(phase: Phase<Work>): Phase<Work> {
  return wrapped<Work, Work>(phase, async (work, run) =>
    work.owner === 'operator' && !work.hasChanged() ? skipped('the node is finished') : run(work),
  );
}

async function waitOver(
  work: NodeWork,
  pods: StaticPodName[],
  wait: Pick<Wait, 'what' | 'until'>,
  timeout: keyof Timeouts = 'controlPlaneComponentHealthCheck',
): Promise<void> {
  const timeoutMs = milliseconds(work.settings.timeouts[timeout]);
  await waitFor(work, { ...wait, timeoutMs, watch: (await work.watch()).over(pods) });
}

async function waitForApiServer(
  work: NodeWork<ControlPlaneSettings>,
  isThere: typeof readiness.apiServerIsReady,
): Promise<void> {
  // admin.conf has no rights in a new cluster yet, which is enough to ask whether it is ready and no more.
  const user = (await work.host.files.exists(kubeconfigPath('super-admin'))) ? 'super-admin' : 'admin';
  const api = new KubeClient(work, await localAccess(work, work.settings, user), { direct: true });
  await waitOver(work, ['kube-apiserver'], { what: 'the API server', until: () => isThere(api) });
}

const apiServerStart: Step<Context> = {
  name: 'apiserver-start',
  summary: 'Wait until the API server is in the last step of its start',
  async run(work) {
    await requireInput(work.host, manifestPath('kube-apiserver'), 'init phase control-plane apiserver');
    const stopped = work.resuming && (await stopStaleContainers(work, ['etcd', 'kube-apiserver']));
    await waitForApiServer(work, readiness.roomForControllers(work.host.clock));
    return changedIf(stopped);
  },
};

const apiServer: Step<Context> = {
  name: 'apiserver',
  summary: 'Wait until the API server is ready',
  after: ['wait-control-plane/apiserver-start'],
  async run(work) {
    await waitForApiServer(work, readiness.apiServerIsReady);
    return changedIf(work.resuming && (await followNewPeerUrl(work)));
  },
};

const kubelet: Step<Context> = {
  name: 'kubelet',
  summary: 'Wait until the kubelet has registered its Node',
  after: ['wait-control-plane/apiserver'],
  async run(work) {
    const api = await work.api();
    const until: Wait['until'] = () => readiness.nodeIsRegistered(api, work.settings.node.name);
    await waitOver(work, [], { what: 'the Node to register', until }, 'kubeletHealthCheck');
    return unchanged();
  },
};

function controllerStep(
  name: readiness.Controller,
  title: string,
  isAtWork: typeof readiness.schedulerIsAtWork,
): Step<Context> {
  const step = name.replace('kube-', '');
  return {
    name: step,
    summary: `Wait until ${title} is at work`,
    after: ['wait-control-plane/apiserver'],
    async run(work): Promise<Outcome> {
      if (!(await work.host.files.exists(manifestPath(name)))) return skipped(`there is no manifest for ${title}`);
      const stopped = work.resuming && (await stopStaleContainers(work, [name]));
      const api = await work.api();
      await waitOver(work, [name], { what: title, until: () => isAtWork(work.host, api) });
      return changedIf(stopped);
    },
  };
}

/** `manifests` is the path of the group that writes the static pods. */
export function waitControlPlanePhase(manifests: string): Group<Context> {
  const controllers = [
    controllerStep('kube-controller-manager', 'the controller manager', readiness.controllersAreAtWork),
    controllerStep('kube-scheduler', 'the scheduler', readiness.schedulerIsAtWork),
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
