import { imageOf } from '../templates/images.ts';
import { judge } from '../src/diagnosis/preflight.ts';
import { updateAddon } from '../src/lifecycle/addons.ts';
import type { ChangeWorkflow } from '../src/lifecycle/change.ts';
import * as checks from '../src/lifecycle/checks.ts';
import { onControlPlane, wasWritten, type ChangeContext } from '../src/lifecycle/context.ts';
import { guardEtcdRestart } from '../src/lifecycle/health.ts';
import { requireKubelet, restartKubelet, waitForNode } from '../src/lifecycle/kubelet.ts';
import { KUBELET_FILES } from '../src/lifecycle/previous-files.ts';
import { reviseKubeconfig, reviseLeaf } from '../src/lifecycle/reconfigure/certificates.ts';
import { pointKubeletAt } from '../src/lifecycle/reconfigure/worker.ts';
import { waitUntilServed } from '../src/lifecycle/served.ts';
import type { GivenDocuments } from '../src/lifecycle/stored-config.ts';
import { podsToReplace } from '../src/lifecycle/wanted-pods.ts';
import type { ControlPlaneSettings, NodeSettings } from '../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import { addonObjects, applyAddon, isDisabled, type Addon } from '../src/node/addons.ts';
import { convergeKubeletFiles } from '../src/node/kubelet/files.ts';
import type { Step } from '../src/pipeline/phase.ts';
import { KUBECONFIGS, LEAVES } from '../src/pki/inventory.ts';
import { rollSteps } from './roll-control-plane.ts';
import { hasNewUrl, updateClusterPhase } from './update-cluster.ts';
import { waitEndpointStep } from './wait-endpoint.ts';

export interface ReconfigureContext<Settings extends NodeSettings = NodeSettings> extends ChangeContext<Settings> {
  given: GivenDocuments;
  /** Where a worker's kubelet is to find the API. */
  server?: string;
  lenient: boolean;
}

type ControlPlaneStep = Step<ReconfigureContext<ControlPlaneSettings>>;

const preflightStep: Step<ReconfigureContext> = {
  name: 'preflight',
  summary: 'Check that the node can be changed, and pull the images',
  async run(work) {
    const { host, settings, pods, lenient } = work;
    await requireKubelet(work);
    const replaced = await podsToReplace(host, pods);
    if (replaced.includes('etcd') && work.change.previous) await guardEtcdRestart(work);
    const changing = Object.fromEntries(replaced.map((name) => [name, pods[name]]));
    const { pulled, findings } = await checks.pullAhead(work, checks.imagesOf({ pods: changing }));
    judge(work, { node: settings.node, lenient }, [...(await checks.checkManifestsExist(work)), ...findings]);
    return changedIf(pulled);
  },
};

const certsSteps = LEAVES.map((entry): ControlPlaneStep => ({
  name: entry.name,
  summary: `Revise ${entry.purpose}`,
  run: (work) => reviseLeaf(work, entry),
}));

const kubeconfigSteps = KUBECONFIGS.map((entry): ControlPlaneStep => ({
  name: entry.name,
  summary: `Revise ${entry.purpose}`,
  run: (work) => reviseKubeconfig(work, entry),
}));

const kubeletStep: Step<ReconfigureContext> = {
  name: 'kubelet',
  summary: "Write the kubelet's settings, and restart it if they have changed",
  async run(work) {
    await convergeKubeletFiles(work);
    if (work.server) await pointKubeletAt(work.host.files, work.server);
    if (!(await wasWritten(work, KUBELET_FILES))) return unchanged();
    await restartKubelet(work);
    return changedIf(true);
  },
};

const verifySteps: ControlPlaneStep[] = [
  {
    name: 'certificates',
    summary: 'Check that the certificates on disk are the ones that are served',
    run: async (work) => unchanged((await waitUntilServed(work)).join(', ')),
  },
  {
    name: 'endpoint',
    summary: 'Wait until a new control-plane endpoint leads to the API',
    run: async (work) => (hasNewUrl(work) ? waitEndpointStep.run(work) : skipped('the endpoint is the same')),
  },
];

const waitNodeStep: Step<ReconfigureContext> = {
  name: 'wait-node',
  summary: 'Wait until the kubelet reports to the cluster',
  async run(work) {
    await waitForNode(work);
    return unchanged();
  },
};

function addonStep(name: Addon): ControlPlaneStep {
  return {
    name,
    summary: `Install ${name} if it is no longer disabled, or give it another image`,
    async run(work) {
      const { host, settings, change } = work;
      if (isDisabled(settings, name)) return skipped(`${name} is disabled in the configuration`);
      if (isDisabled({ ...settings, cluster: change.from.cluster }, name)) {
        return changedIf(await applyAddon(await work.api(), await addonObjects(host, settings, name)));
      }
      const isSame =
        imageOf(change.from.cluster, name) === imageOf(settings.cluster, name) &&
        change.from.patchesDirectory === settings.patchesDirectory;
      return isSame ? unchanged() : updateAddon(work, name);
    },
  };
}

const group = (
  name: string,
  summary: string,
  phases: ControlPlaneStep[],
): ChangeWorkflow<ReconfigureContext>['phases'][number] =>
  onControlPlane<ReconfigureContext>({ name, summary, phases });

export const reconfigureWorkflow: ChangeWorkflow<ReconfigureContext> = {
  command: 'reconfigure',
  phases: [
    preflightStep,
    group('certs', 'Give the certificates the names that they need', certsSteps),
    group('kubeconfig', 'Point the kubeconfigs at the API', kubeconfigSteps),
    kubeletStep,
    group('control-plane', 'Replace the static pods that have changed, one at a time', rollSteps),
    group('verify', 'Check what clients see', verifySteps),
    waitNodeStep,
    onControlPlane<ReconfigureContext>(updateClusterPhase),
    group('addon', 'Bring CoreDNS and kube-proxy into line', [addonStep('kube-proxy'), addonStep('coredns')]),
  ],
  undoneBy: ['certs', 'kubeconfig', 'kubelet', 'control-plane', 'verify', 'wait-node'],
};
