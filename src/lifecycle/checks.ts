// Preflight checks for a change to a running node.
import type { Pod } from 'kubernetes-types/core/v1';
import { installedKubeletVersion } from '../config/kubelet-version.ts';
import { tryPullImages } from '../cri/pull.ts';
import { checkPodInputs } from '../diagnosis/checks/pod-inputs.ts';
import { checkWrittenPaths } from '../diagnosis/checks/written-paths.ts';
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import { findStrayManifests } from '../diagnosis/doctor/stray-manifests.ts';
import { enforceChecks } from '../diagnosis/preflight.ts';
import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import type { KubeClient } from '../kube/client.ts';
import { controlPlaneNodes } from '../kube/control-planes.ts';
import { Failure } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { sameMeaning } from '../model/json.ts';
import { keyFilePath } from '../model/maintenance.ts';
import { STATIC_PODS } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice, command } from '../model/remedy.ts';
import { minorOf } from '../model/version.ts';
import type { NodeContext } from '../node/context.ts';
import { checkEtcdVersions } from './etcd-members.ts';
import { guardEtcdRestart } from './health.ts';
import type { PlanInput } from './input.ts';
import { runningKubeletVersion } from './kubelet.ts';
import { liveClient } from './open-node.ts';
import { refuseUnsafePlan } from './plan/guards.ts';
import { filesOf, podsToReplace, type Plan } from './plan/plan.ts';
import { refuseConflicts, type Merged } from './plan/report.ts';

export async function checkControlPlanesReady(api: KubeClient): Promise<Finding[]> {
  return (await controlPlaneNodes(api)).flatMap((node) => {
    const { status, message } = readyCondition(node);
    if (status === 'True') return [];
    const cause = `The control-plane node ${node.metadata?.name} is not Ready: ${message}`;
    const remedies = [advice('Run `nodeboot doctor` on that node.')];
    return errorFinding('node-not-ready', cause, { remedies, check: 'ControlPlaneNodesReady' });
  });
}

/**
 * The checks that `--ignore-preflight-errors` cannot skip. `objects` are the cluster objects that the change merges.
 */
export async function refuseBadPlan(context: Context, plan: Plan, objects: Merged[]): Promise<void> {
  refuseConflicts([...filesOf(plan), ...objects]);
  await refuseUnsafePlan(context, plan);
  // The kubelet would keep running a stray copy of a manifest, and the old pod would be mistaken for the new one.
  const planned = STATIC_PODS.filter((name) => plan.manifests[name]);
  const strays = [
    ...(await findStrayManifests(context.host, planned)).filter(isError),
    ...(await findStrayManifests(context.host, podsToReplace(plan))).filter((finding) => !isError(finding)),
  ];
  if (strays.length === 0) return;
  const errors = strays.map((finding): Finding => ({ ...finding, severity: 'error' }));
  throw new Failure('refused', errors);
}

/** Checks that the new pods can start, and that the paths they write to are mounted from the host. */
async function checkNewPods({ host, settings, input }: NodeContext<PlanInput>): Promise<Finding[]> {
  const writesKeys = input.change.command === 'reconfigure' && settings.nodeboot?.encryptSecrets;
  const coming = writesKeys ? [keyFilePath(settings.cluster)] : [];
  const findings = Object.entries(input.plan.manifests).map(async ([name, manifest]) => {
    const { name: path, text, content, current, result } = manifest;
    if (text === undefined)
      return [errorFinding('manifest-missing', `${path} is missing.`, { check: 'StaticPodManifest' })];
    if (content === undefined) return [];
    // A log path that was already unmounted is no reason to refuse, but etcd's data would be lost with its container.
    const known = current && name !== 'etcd' ? checkWrittenPaths(current) : [];
    const unmounted = checkWrittenPaths(result).filter((one) => !known.some((other) => sameMeaning(one, other)));
    return [...unmounted, ...(await checkPodInputs(host, result, { coming }))];
  });
  return (await Promise.all(findings)).flat();
}

function wouldBeDrained({ metadata, status }: Pod): boolean {
  const isIgnoredByDrain = metadata?.ownerReferences?.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node');
  return !isIgnoredByDrain && !metadata?.deletionTimestamp && !['Succeeded', 'Failed'].includes(status?.phase ?? '');
}

/** Restarting the kubelet starts the installed binary, which may be a new minor version. */
export async function checkDrained(host: Host, api: KubeClient, name: string): Promise<Finding[]> {
  const installed = await installedKubeletVersion(host);
  const running = await runningKubeletVersion(api, name);
  if (!installed || !running || minorOf(installed) === minorOf(running)) return [];
  const pods = await api.list<Pod>({ apiVersion: 'v1', kind: 'Pod' }, { fieldSelector: `spec.nodeName=${name}` });
  const lines = pods.filter(wouldBeDrained).map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`);
  if (lines.length === 0) return [];
  const cause = `${name} is not drained, and restarting its kubelet would change it from ${running} to ${installed} while pods are running.`;
  const check = 'NodeDrained';
  const remedies = [
    command('On a control-plane node:', 'kubectl', 'drain', name, '--ignore-daemonsets'),
    advice(`Or, if it is acceptable that the containers restart, add --ignore-preflight-errors=${check}.`),
  ];
  const evidence = [{ source: `pods on ${name}`, lines }];
  return [errorFinding('node-not-drained', cause, { evidence, remedies, check })];
}

async function checkKubeletRestart(context: NodeContext<PlanInput>): Promise<Finding[]> {
  const { host, settings, resuming } = context;
  const { summary, change, node } = context.input;
  if (!summary.restarts.includes('kubelet')) return [];
  const check = async (): Promise<Finding[]> => checkDrained(host, await liveClient(context, node), settings.node.name);
  // The API server may be down, and finishing the change is what repairs it.
  return resuming || change.forwardOnly ? ((await attemptRead(check)).value ?? []) : check();
}

/** Refuses a plan that this node cannot apply now. `found` adds the command's own findings to the same report. */
export async function checkPlan(context: NodeContext<PlanInput>, found: () => Promise<Finding[]>): Promise<void> {
  const { plan } = context.input;
  if (podsToReplace(plan).includes('etcd')) await guardEtcdRestart(context);
  enforceChecks(context, context.settings, [
    ...(await checkNewPods(context)),
    // An unfinished change has passed this, and its etcd may be down.
    ...(context.resuming ? [] : await checkEtcdVersions(context, plan)),
    ...(await found()),
    ...(await checkKubeletRestart(context)),
  ]);
}

/** Pulls the images of the new static pods, and `others`. With `mayFail`, a failed pull is only a warning. */
export async function pullNewImages(
  context: NodeContext<PlanInput>,
  others: string[] = [],
  mayFail = false,
): Promise<boolean> {
  const { plan } = context.input;
  const { imagePullPolicy: policy, imagePullSerial: serial } = context.settings.node;
  const pods = podsToReplace(plan).flatMap((name) => plan.manifests[name]?.result ?? []);
  const { pulled, findings } = await tryPullImages(context, context.cri, [...imagesOf(pods), ...others], {
    policy,
    serial,
  });
  if (mayFail) findings.forEach((finding) => context.report({ ...finding, severity: 'warning' }));
  else enforceChecks(context, context.settings, findings);
  return pulled;
}

export function imagesOf(pods: Pick<Pod, 'spec'>[]): string[] {
  const containers = pods.flatMap(({ spec }) => [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]);
  return containers.flatMap(({ image }) => image ?? []);
}
