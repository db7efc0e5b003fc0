// What is checked before a node that is in use is changed.
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../config/kubelet-version.ts';
import { tryPullImages } from '../cri/pull.ts';
import { checkPodInputs } from '../diagnosis/checks/pod-inputs.ts';
import { checkWrittenPaths } from '../diagnosis/checks/written-paths.ts';
import { findStrayManifests } from '../diagnosis/doctor/stray-manifests.ts';
import { enforceChecks } from '../diagnosis/preflight.ts';
import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import type { KubeClient } from '../kube/client.ts';
import { Failure } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { sameMeaning } from '../model/json.ts';
import { STATIC_PODS } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice, command } from '../model/remedy.ts';
import { minorOf } from '../model/version.ts';
import type { NodeContext } from '../node/context.ts';
import { readyCondition } from '../node/readiness.ts';
import { guardEtcdRestart } from './health.ts';
import type { PlanInput } from './input.ts';
import { runningKubeletVersion } from './kubelet.ts';
import { liveClient } from './open-node.ts';
import { refuseUnsafePlan } from './plan/guards.ts';
import { filesOf, podsOf, podsToReplace, type Plan } from './plan/plan.ts';
import { refuseConflicts, type Merged } from './plan/report.ts';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

export function controlPlaneNodes(api: KubeClient): Promise<Node[]> {
  return api.list<Node>({ apiVersion: 'v1', kind: 'Node' }, { labelSelector: CONTROL_PLANE_LABEL });
}

export async function checkControlPlanesReady(api: KubeClient): Promise<Finding[]> {
  const down = (await controlPlaneNodes(api)).filter((node) => readyCondition(node).status !== 'True');
  return down.map((node) =>
    errorFinding(
      'node-not-ready',
      `The control plane ${node.metadata?.name} is not Ready: ${readyCondition(node).message}`,
      {
        remedies: [advice('Run `nodeboot doctor` on it.')],
        check: 'ControlPlaneNodesReady',
      },
    ),
  );
}

/** What no flag overrides. `objects` are those in the cluster that the change also merges. */
export async function refuseBadPlan(context: Context, plan: Plan, objects: Merged[]): Promise<void> {
  refuseConflicts([...filesOf(plan), ...objects]);
  await refuseUnsafePlan(context, plan);
  // The kubelet would go on running the copy, and the old pod would pass for the new one.
  const planned = STATIC_PODS.filter((name) => plan.manifests[name]);
  const strays = [
    ...(await findStrayManifests(context.host, planned)).filter(isError),
    ...(await findStrayManifests(context.host, podsToReplace(plan))).filter((finding) => !isError(finding)),
  ];
  if (strays.length === 0) return;
  const errors = strays.map((finding): Finding => ({ ...finding, severity: 'error' }));
  throw new Failure('refused', errors);
}

/** Whether the pods that are to be replaced would start, and keep what they write. */
async function checkNewPods(host: Host, { manifests }: Plan): Promise<Finding[]> {
  const findings = Object.entries(manifests).map(async ([name, manifest]) => {
    const { name: path, text, content, current, result } = manifest;
    if (text === undefined)
      return [errorFinding('manifest-missing', `${path} is missing.`, { check: 'StaticPodManifest' })];
    if (content === undefined) return [];
    // A log that was not kept before is no reason to refuse. etcd's data would be lost with the old container.
    const known = current && name !== 'etcd' ? checkWrittenPaths(current) : [];
    const unkept = checkWrittenPaths(result).filter((one) => !known.some((other) => sameMeaning(one, other)));
    return [...unkept, ...(await checkPodInputs(host, result))];
  });
  return (await Promise.all(findings)).flat();
}

function wouldBeDrained({ metadata, status }: Pod): boolean {
  const staysByDesign = metadata?.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
  return !staysByDesign && !metadata?.deletionTimestamp && !['Succeeded', 'Failed'].includes(status?.phase ?? '');
}

/** For a change that restarts the kubelet, which would then be the one that is installed. */
export async function checkDrained(host: Host, api: KubeClient, name: string): Promise<Finding[]> {
  const installed = await installedKubeletVersion(host);
  const running = await runningKubeletVersion(api, name);
  if (!installed || !running || minorOf(installed) === minorOf(running)) return [];
  const pods = await api.list<Pod>({ apiVersion: 'v1', kind: 'Pod' }, { fieldSelector: `spec.nodeName=${name}` });
  const lines = pods.filter(wouldBeDrained).map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`);
  if (lines.length === 0) return [];
  const cause = `${name} is not drained, and its kubelet would go from ${running} to ${installed} under running pods.`;
  const check = 'NodeDrained';
  const remedies = [
    command('On a control plane:', 'kubectl', 'drain', name, '--ignore-daemonsets'),
    advice(`Or, if their containers may restart, add --ignore-preflight-errors=${check}.`),
  ];
  return [
    errorFinding('node-not-drained', cause, { evidence: [{ source: `pods on ${name}`, lines }], remedies, check }),
  ];
}

async function checkKubeletRestart(context: NodeContext<PlanInput>): Promise<Finding[]> {
  const { host, settings, resuming } = context;
  const { restarts, change } = context.input;
  if (!restarts.includes('kubelet')) return [];
  const check = async (): Promise<Finding[]> =>
    checkDrained(host, await liveClient(context, context.input.node), settings.node.name);
  // The API may be down, and then going on is what repairs it.
  return resuming || change.forwardOnly ? ((await attemptRead(check)).value ?? []) : check();
}

/** Refuses a plan that this node cannot carry out now. `found` are the command's own findings, so that all come together. */
export async function checkPlan(context: NodeContext<PlanInput>, found: () => Promise<Finding[]>): Promise<void> {
  const { plan } = context.input;
  if (podsToReplace(plan).includes('etcd')) await guardEtcdRestart(context);
  enforceChecks(context, context.settings, [
    ...(await checkNewPods(context.host, plan)),
    ...(await found()),
    ...(await checkKubeletRestart(context)),
  ]);
}

/** Pulls the images of the pods that are to be replaced, and these others. */
export function pullNewImages(
  context: NodeContext<PlanInput>,
  others: string[] = [],
): ReturnType<typeof tryPullImages> {
  const { plan } = context.input;
  const { imagePullPolicy: policy, imagePullSerial: serial } = context.settings.node;
  return tryPullImages(context, context.cri, [...imagesOf(podsOf(plan, podsToReplace(plan))), ...others], {
    policy,
    serial,
  });
}

export function imagesOf(pods: Pick<Pod, 'spec'>[]): string[] {
  const containers = pods.flatMap(({ spec }) => [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]);
  return containers.flatMap(({ image }) => image ?? []);
}
