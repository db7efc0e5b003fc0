import { checkMaintenance } from '../../src/diagnosis/checks/maintenance.ts';
import { checkOwnService } from '../../src/diagnosis/checks/own-service.ts';
import { checkAddressOfNode } from '../../src/diagnosis/checks/virtual-address.ts';
import { updateAddon } from '../../src/lifecycle/addons.ts';
import { anyApiServer } from '../../src/lifecycle/any-api-server.ts';
import { checkPlan, pullNewImages } from '../../src/lifecycle/checks.ts';
import { hasNewUrl } from '../../src/lifecycle/cluster-address.ts';
import { planKeyFile } from '../../src/lifecycle/encryption/key-file.ts';
import { requireKubelet, restartKubeletIfChanged, waitForNode } from '../../src/lifecycle/kubelet.ts';
import { writeKubeletFiles } from '../../src/lifecycle/plan/apply.ts';
import { changesKubeletFiles } from '../../src/lifecycle/plan/plan.ts';
import { updateKubeconfig } from '../../src/lifecycle/reconfigure/certificates.ts';
import { hasNewProxy, updateKubeletProxy } from '../../src/lifecycle/reconfigure/kubelet-proxy.ts';
import { checkNewPodNetwork } from '../../src/lifecycle/reconfigure/pod-network.ts';
import type { ReconfigureInput } from '../../src/lifecycle/reconfigure/prepare.ts';
import { pointKubeletAt } from '../../src/lifecycle/reconfigure/worker.ts';
import { waitUntilServed } from '../../src/lifecycle/served.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { sameMeaning } from '../../src/model/json.ts';
import { maintenanceOf } from '../../src/model/maintenance.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { installAddon, isDisabled, type Addon } from '../../src/node/addons.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import { KUBECONFIGS } from '../../src/pki/inventory.ts';
import { scheduleStep } from '../shared/maintenance.ts';
import { virtualAddressStep } from '../shared/virtual-address.ts';
import { waitEndpointStep } from '../shared/wait-endpoint.ts';

export const preflightStep: Step<NodeContext<ReconfigureInput>> = {
  name: 'preflight',
  summary: 'Check that the node can be changed, and pull the images',
  isCheck: true,
  async run(context) {
    const { host, settings } = context;
    await requireKubelet(context);
    await checkPlan(context, async () => [
      ...(isControlPlane(settings) ? await checkClockForSigning(host, settings) : []),
      ...(isControlPlane(settings) ? await checkMaintenance(host, settings) : []),
      ...(await checkNewPodNetwork(context)),
      ...(await checkAddressOfNode(host, settings, { isNew: !context.input.change.from.nodeboot?.virtualAddress })),
      ...(changesKubeletFiles(context.input.plan)
        ? await checkOwnService({ ...context, ...settings, cluster: settings })
        : []),
    ]);
    if (isControlPlane(settings) && settings.nodeboot?.encryptSecrets)
      await planKeyFile({ ...context, settings }, anyApiServer(context, context.input.node));
    return changedIf(await pullNewImages(context));
  },
};

/** Manual edits of keepalived's files stay, unless the node has moved. */
export const keepalivedStep: Step<ControlPlaneContext<ReconfigureInput>> = {
  ...virtualAddressStep,
  run(context) {
    const { change, discardEdits } = context.input;
    const isMoved = !sameMeaning(change.from.localAPIEndpoint, context.settings.localAPIEndpoint);
    return virtualAddressStep.run({ ...context, overwrite: isMoved || discardEdits });
  },
};

export const encryptionKeyStep: Step<ControlPlaneContext<ReconfigureInput>> = {
  name: 'encryption-key',
  summary: "Fetch the cluster's encryption keys, or generate its first",
  async run(context) {
    const write = await planKeyFile(context, anyApiServer(context, context.input.node));
    return changedIf(await write());
  },
};

/** `maintain` follows the settings that this run records, also where the schedule stays the same. */
export const rescheduleStep: Step<ControlPlaneContext<ReconfigureInput>> = {
  ...scheduleStep,
  async run(context) {
    const outcome = await scheduleStep.run(context);
    const isNew = !sameMeaning(maintenanceOf(context.journal.data.settings ?? {}), maintenanceOf(context.settings));
    return isNew ? changedIf(true) : outcome;
  },
};

export const updateKubeconfigsPhase: Group<ControlPlaneContext<ReconfigureInput>> = {
  name: 'kubeconfig',
  summary: 'Point the kubeconfigs at the API server',
  phases: KUBECONFIGS.map((entry) => ({
    name: entry.name,
    summary: `Update ${entry.purpose}`,
    run: (context) => updateKubeconfig(context, entry),
  })),
};

export const kubeletStep: Step<NodeContext<ReconfigureInput>> = {
  name: 'kubelet',
  summary: "Write the kubelet's settings, and restart it if they have changed",
  async run(context) {
    const { change, server } = context.input;
    await writeKubeletFiles(context);
    if (hasNewProxy(change)) await updateKubeletProxy(context);
    if (server) await pointKubeletAt(context.host.files, server);
    return changedIf(await restartKubeletIfChanged(context));
  },
};

export const verifyPhase: Group<ControlPlaneContext<ReconfigureInput>> = {
  name: 'verify',
  summary: 'Check that clients can connect',
  showsAsDone: true,
  phases: [
    {
      name: 'certificates',
      summary: 'Check that the components serve the certificates on disk',
      run: async (context) => unchanged((await waitUntilServed(context)).join(', ')),
    },
    {
      name: 'endpoint',
      summary: 'Wait until the API server is reachable at the new control-plane endpoint',
      run: async (context) =>
        hasNewUrl(context) ? waitEndpointStep.run(context) : skipped('the endpoint is unchanged'),
    },
  ],
};

export const waitNodeStep: Step<NodeContext<ReconfigureInput>> = {
  name: 'wait-node',
  summary: 'Wait until the kubelet reports to the cluster',
  showsAsDone: true,
  async run(context) {
    await waitForNode(context, { address: context.input.address });
    return unchanged();
  },
};

function addonStep(name: Addon): Step<ControlPlaneContext<ReconfigureInput>> {
  return {
    name,
    summary: `Install ${name} if it is no longer disabled, or update its settings`,
    async run(context) {
      if (isDisabled(context.settings, name)) return skipped(`${name} is disabled in the configuration`);
      const wasDisabled = isDisabled(context.input.change.from, name);
      return wasDisabled ? changedIf(await installAddon(context, name)) : updateAddon(context, name);
    },
  };
}

export const addonPhase: Group<ControlPlaneContext<ReconfigureInput>> = {
  name: 'addon',
  summary: 'Update CoreDNS and kube-proxy',
  phases: [addonStep('kube-proxy'), addonStep('coredns')],
};
