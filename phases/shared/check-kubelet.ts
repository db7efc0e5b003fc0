import type { Node } from 'kubernetes-types/core/v1';
import { checkBridgeAgainstNode } from '../../src/diagnosis/checks/bridge.ts';
import { askKubelet } from '../../src/diagnosis/cluster/kubelet-api.ts';
import { checkKubeletConfig } from '../../src/diagnosis/cluster/kubelet-config.ts';
import { awaitsCloudProvider } from '../../src/diagnosis/cluster/nodes.ts';
import { ALLOCATION_MS, explainNoPodRange, lacksPodRange } from '../../src/diagnosis/cluster/pod-range.ts';
import { asWarning } from '../../src/diagnosis/components/component-finding.ts';
import { clusterView, type ClusterView } from '../../src/diagnosis/workloads/cluster-view.ts';
import { waitFor, type Pending } from '../../src/host/wait.ts';
import { podArguments, readManifest } from '../../src/kube/manifest.ts';
import { nodeRef } from '../../src/kube/resources.ts';
import { argumentValue } from '../../src/model/arguments.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { Failure } from '../../src/model/failure.ts';
import { isError, type Finding } from '../../src/model/finding.ts';
import type { JsonObject } from '../../src/model/json.ts';
import { unchanged } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { KUBELET } from '../../src/node/kubelet/service.ts';
import type { Step } from '../../src/pipeline/phase.ts';

/** Undefined if the API server should be able to reach this kubelet by now. */
async function whyNotYet({ host, settings }: NodeContext, view: ClusterView): Promise<string | undefined> {
  if (!isControlPlane(settings)) return 'only doctor on a control-plane node can';
  const flags = podArguments(await readManifest(host.files, 'kube-apiserver'));
  if (argumentValue(flags, 'egress-selector-config-file')) return 'its egress agents may not be installed yet';
  return (await awaitsCloudProvider(view)) ? 'the cloud provider has not initialized the Node yet' : undefined;
}

async function reportedConfig(context: NodeContext, view: ClusterView): Promise<JsonObject | undefined> {
  const { settings } = context;
  let config: JsonObject | undefined;
  async function until(): Promise<true | Pending> {
    const answer = await askKubelet(view, view.nodeName);
    config = answer.config;
    // Only the user can approve that request, and only once this command has returned.
    if (answer.problem?.id === 'kubelet-serving-pending') context.report(asWarning(answer.problem));
    else if (answer.problem) return { reason: asWarning(answer.problem) };
    return true;
  }
  await waitFor(context, {
    what: 'the API server to reach the kubelet',
    timeoutMs: milliseconds(settings.timeouts.kubeletHealthCheck),
    intervalMs: 250,
    until,
  });
  return config;
}

async function waitForPodRange({ host, settings }: NodeContext, view: ClusterView): Promise<Finding[]> {
  const { cluster, node } = settings;
  const deadline = host.clock.elapsed() + ALLOCATION_MS;
  for (;;) {
    const object = await view.api.get<Node>(nodeRef(node.name));
    if (!object || !lacksPodRange(object, cluster)) return [];
    if (host.clock.elapsed() > deadline) {
      const finding = explainNoPodRange(object, cluster, await view.localPods());
      return finding && !(await awaitsCloudProvider(view)) ? [finding] : [];
    }
    await host.clock.sleep(100);
  }
}

/** Returns what it could not check. */
async function checkKubelet(context: NodeContext): Promise<string | undefined> {
  const { host, init, settings, cri } = context;
  const view = clusterView({ host, api: await context.api(), nodeName: settings.node.name, scope: 'cluster' });
  const whyNot = await whyNotYet(context, view);
  const config = whyNot ? undefined : await reportedConfig(context, view);
  const { pid } = await init.state(KUBELET);
  const findings = [
    ...(pid === undefined ? [] : await checkKubeletConfig(host, pid, config)),
    ...(await waitForPodRange(context, view)),
    ...(await checkBridgeAgainstNode(view, cri)),
  ];
  if (findings.some(isError)) throw new Failure('failed', findings);
  findings.forEach(context.report);
  return whyNot && `did not check that the API server reaches it: ${whyNot}`;
}

export const checkKubeletStep: Step<NodeContext> = {
  name: 'check-kubelet',
  summary: 'Check that the kubelet runs with its configuration, and that the API server reaches it',
  showsAsDone: true,
  needsNoSettings: true,
  async run(context) {
    let note: string | undefined;
    await context.host.settle(async () => void (note = await checkKubelet(context)));
    return unchanged(note);
  },
};
