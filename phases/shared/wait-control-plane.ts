import { waitFor, type Wait } from '../../src/host/wait.ts';
import type { Timeouts } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { changedIf, skipped, unchanged, type Outcome } from '../../src/model/outcome.ts';
import { kubeconfigPath, manifestPath, type StaticPodName } from '../../src/model/paths.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import { retryEtcdBootstrap } from '../../src/node/etcd-bootstrap.ts';
import { stopStaleContainers } from '../../src/node/loaded-inputs.ts';
import { followNewPeerUrl } from '../../src/node/peer-url.ts';
import * as readiness from '../../src/node/readiness.ts';
import { requireInput } from '../../src/node/require-input.ts';
import { extend, optional, type Group, type Step } from '../../src/pipeline/phase.ts';

/** On a node that is already set up, the step runs only if an earlier phase had to recreate something. */
export function repairedIfChanged<C extends Pick<NodeContext, 'hasChanged'>>(step: Step<C>): Step<C> {
  return {
    ...step,
    repair: async (context) => (context.hasChanged() ? step.run(context) : skipped('the node is already set up')),
  };
}

async function waitOver(
  context: NodeContext,
  pods: StaticPodName[],
  wait: Pick<Wait, 'what' | 'until'>,
  timeout: keyof Timeouts = 'controlPlaneComponentHealthCheck',
): Promise<void> {
  const timeoutMs = milliseconds(context.settings.timeouts[timeout]);
  await waitFor(context, { ...wait, timeoutMs, watch: (await context.watch()).over(pods) });
}

async function waitForApiServer(
  context: ControlPlaneContext,
  isReady: typeof readiness.apiServerIsReady,
): Promise<void> {
  // In a new cluster admin.conf has no RBAC binding yet, so it can read /readyz and nothing more.
  const user = (await context.host.files.exists(kubeconfigPath('super-admin'))) ? 'super-admin' : 'admin';
  const api = await context.api({ as: user });
  await waitOver(context, ['kube-apiserver'], { what: 'the API server', until: () => isReady(api) });
}

const apiServerStart: Step<ControlPlaneContext> = {
  name: 'apiserver-start',
  summary: 'Wait until the API server has almost started',
  async run(context) {
    await requireInput(context.host, manifestPath('kube-apiserver'), 'init phase control-plane apiserver');
    const stopped = context.resuming && (await stopStaleContainers(context, ['etcd', 'kube-apiserver']));
    const retried = context.resuming && (await retryEtcdBootstrap(context));
    await waitForApiServer(context, readiness.readyForControllers(context.host.clock));
    return retried ? changedIf(true, 'restarted etcd, whose log had no entry') : changedIf(stopped);
  },
};

const apiServer: Step<ControlPlaneContext> = {
  name: 'apiserver',
  summary: 'Wait until the API server is ready',
  after: ['wait-control-plane/apiserver-start'],
  async run(context) {
    await waitForApiServer(context, readiness.apiServerIsReady);
    return changedIf(context.resuming && (await followNewPeerUrl(context)));
  },
};

const kubelet: Step<ControlPlaneContext> = {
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
): Step<ControlPlaneContext> {
  const step = name.replace('kube-', '');
  return {
    name: step,
    summary: `Wait until ${title} is ready`,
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
export function waitControlPlanePhase(manifests: string): Group<ControlPlaneContext> {
  const controllers = [
    controllerStep('kube-controller-manager', 'the controller manager', readiness.controllerManagerIsReady),
    controllerStep('kube-scheduler', 'the scheduler', readiness.schedulerIsReady),
  ];
  return {
    name: 'wait-control-plane',
    summary: 'Wait until the control plane is healthy',
    showsAsDone: true,
    needsNoSettings: true,
    phases: [
      extend(apiServerStart, { after: [optional(`${manifests}/apiserver`)] }),
      apiServer,
      kubelet,
      ...controllers.map((step) => extend(step, { after: [optional(`${manifests}/${step.name}`)] })),
    ].map(repairedIfChanged),
  };
}
