import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import { updateAddon } from '../../src/lifecycle/addons.ts';
import * as checks from '../../src/lifecycle/checks.ts';
import { onControlPlane, type PlanContext } from '../../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../../src/lifecycle/health.ts';
import { requireKubelet, restartKubeletIfChanged, waitForNode } from '../../src/lifecycle/kubelet.ts';
import { refuseOutdatedPlan, writeKubeletFiles } from '../../src/lifecycle/plan/apply.ts';
import { podsOf, podsToReplace } from '../../src/lifecycle/plan/plan.ts';
import { reviseKubeconfig, reviseLeaf } from '../../src/lifecycle/reconfigure/certificates.ts';
import { hasNewProxy, updateKubeletProxy } from '../../src/lifecycle/reconfigure/kubelet-proxy.ts';
import { pointKubeletAt } from '../../src/lifecycle/reconfigure/worker.ts';
import { waitUntilServed } from '../../src/lifecycle/served.ts';
import { reversible, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { addonObjects, isDisabled, type Addon } from '../../src/node/addons.ts';
import type { Phase, Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import { KUBECONFIGS, LEAVES } from '../../src/pki/inventory.ts';
import type { GivenDocuments } from '../../src/state/journal.ts';
import { rollSteps } from '../shared/roll-control-plane.ts';
import { hasNewUrl, updateClusterPhase } from '../shared/update-cluster.ts';
import { waitEndpointStep } from '../shared/wait-endpoint.ts';

export interface ReconfigureContext<Settings extends NodeSettings = NodeSettings> extends PlanContext<Settings> {
  given: GivenDocuments;
  /** Where a worker's kubelet is to find the API. */
  server?: string;
}

type ControlPlaneStep = Step<ReconfigureContext<ControlPlaneSettings>>;

const preflightStep: Step<ReconfigureContext> = {
  name: 'preflight',
  summary: 'Check that the node can be changed, and pull the images',
  async run(context) {
    const { host, settings, plan } = context;
    const subject = { node: settings.node };
    await requireKubelet(context);
    const replaced = podsToReplace(plan);
    if (replaced.includes('etcd')) await guardEtcdRestart(context);
    enforceChecks(context, subject, [
      ...(await checks.checkNewPods(host, plan)),
      ...(isControlPlane(settings) ? await checkClockForSigning(host, settings) : []),
      ...(await checks.checkKubeletRestart(context)),
    ]);
    const { pulled, findings } = await checks.pullAhead(context, checks.imagesOf(podsOf(plan, replaced)));
    enforceChecks(context, subject, findings);
    return changedIf(pulled);
  },
};

const certsSteps = LEAVES.map((entry): ControlPlaneStep => ({
  name: entry.name,
  summary: `Revise ${entry.purpose}`,
  run: (context) => reviseLeaf(context, entry),
}));

const kubeconfigSteps = KUBECONFIGS.map((entry): ControlPlaneStep => ({
  name: entry.name,
  summary: `Revise ${entry.purpose}`,
  run: (context) => reviseKubeconfig(context, entry),
}));

const kubeletStep: Step<ReconfigureContext> = {
  name: 'kubelet',
  summary: "Write the kubelet's settings, and restart it if they have changed",
  async run(context) {
    await writeKubeletFiles(context);
    if (hasNewProxy(context.change)) await updateKubeletProxy(context);
    if (context.server) await pointKubeletAt(context.host.files, context.server);
    return changedIf(await restartKubeletIfChanged(context));
  },
};

const verifySteps: ControlPlaneStep[] = [
  {
    name: 'certificates',
    summary: 'Check that the certificates on disk are the ones that are served',
    run: async (context) => unchanged((await waitUntilServed(context)).join(', ')),
  },
  {
    name: 'endpoint',
    summary: 'Wait until a new control-plane endpoint leads to the API',
    run: async (context) => (hasNewUrl(context) ? waitEndpointStep.run(context) : skipped('the endpoint is the same')),
  },
];

const waitNodeStep: Step<ReconfigureContext> = {
  name: 'wait-node',
  summary: 'Wait until the kubelet reports to the cluster',
  async run(context) {
    await waitForNode(context);
    return unchanged();
  },
};

function addonStep(name: Addon): ControlPlaneStep {
  return {
    name,
    summary: `Install ${name} if it is no longer disabled, or give it its new settings`,
    async run(context) {
      const { host, settings, change } = context;
      if (isDisabled(settings, name)) return skipped(`${name} is disabled in the configuration`);
      if (!isDisabled(change.from, name)) return updateAddon(context, name);
      const api = await context.api();
      const objects = await addonObjects(host, settings, name);
      // What the operator has installed under these names meanwhile is theirs.
      const created = await Promise.all(objects.slice(0, -1).map((object) => api.ensureExists(object)));
      for (const workload of objects.slice(-1)) created.push(await api.ensureExists(workload));
      return changedIf(created);
    },
  };
}

const group = (name: string, summary: string, phases: ControlPlaneStep[]): Phase<ReconfigureContext> =>
  onControlPlane<ReconfigureContext>({ name, summary, phases });

export const reconfigureWorkflow: ChangeWorkflow<ReconfigureContext> = {
  command: 'reconfigure',
  phases: [
    preflightStep,
    reversible(group('certs', 'Give the certificates the names that they need', certsSteps)),
    reversible(group('kubeconfig', 'Point the kubeconfigs at the API', kubeconfigSteps)),
    reversible(kubeletStep),
    reversible(group('control-plane', 'Replace the static pods that have changed, one at a time', rollSteps)),
    reversible(group('verify', 'Check what clients see', verifySteps)),
    reversible(waitNodeStep),
    onControlPlane<ReconfigureContext>(updateClusterPhase),
    group('addon', 'Bring CoreDNS and kube-proxy into line', [addonStep('kube-proxy'), addonStep('coredns')]),
  ],
  recheck: refuseOutdatedPlan,
};
