import type { Pod } from 'kubernetes-types/core/v1';
import { imageTagIn, readManifest } from '../kube/manifest.ts';
import { isControlPlane } from '../model/config.ts';
import { failed, Failure } from '../model/failure.ts';
import { infoFinding, warningFinding, type Finding } from '../model/finding.ts';
import { KUBELET_SETTINGS, manifestPath, PREVIOUS_FILES_DIR, STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { advice, command } from '../model/remedy.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { createClients } from '../node/clients.ts';
import type { ControlPlaneContext, NodeContext } from '../node/context.ts';
import { changedInputs, COMPONENTS, isUnknown, markUnknown } from '../node/loaded-inputs.ts';
import { followNewPeerUrl } from '../node/peer-url.ts';
import { removeKeepalived } from '../node/virtual-address.ts';
import { asFailure } from '../pipeline/errors.ts';
import { mayBeNewer } from './etcd-version.ts';
import type { ChangeInput } from './input.ts';
import { restartKubeletIfChanged, waitForNode } from './kubelet.ts';
import { encryptsWithNewKey } from './plan/encryption.ts';
import { rolledBackText } from './plan/undo.ts';
import { archiveChanged, copiesName, previousPath, restoreFile } from './previous-files.ts';
import { convergeRunningPod } from './roll.ts';

/** Failures that occur before the program opens its data. */
const NEVER_RAN = /^(pod-.*|component-unknown-flag)$/;

/** The pods that are not rolled back, since the old version might not read what the new one wrote, and why. */
type KeptPods = Partial<Record<StaticPodName, Finding>>;

async function versionsOf({ host }: NodeContext<ChangeInput>, name: StaticPodName): Promise<(Pod | undefined)[]> {
  const before = tryFromYaml(await host.files.read(previousPath(manifestPath(name)))) as Pod | undefined;
  return [before, await readManifest(host.files, name)];
}

/** Whether this pod failed during its own replacement, with no earlier attempt that may have got further. */
function failedAtStart({ journal, resuming }: NodeContext<ChangeInput>, name: StaticPodName): boolean {
  return !resuming && isUnknown(journal, manifestPath(name));
}

/** A newer etcd rewrites its data as it starts. */
async function keptEtcd(context: NodeContext<ChangeInput>, cause: Failure): Promise<KeptPods> {
  const [before, tag] = (await versionsOf(context, 'etcd')).map(imageTagIn);
  const neverRan = failedAtStart(context, 'etcd') && cause.findings.some(({ id }) => NEVER_RAN.test(id));
  if (neverRan || !mayBeNewer(tag, before)) return {};
  const { backup } = context.input.change;
  const restore = 'To roll back etcd too, losing all data written since the backup:';
  const remedies = backup ? [command(restore, 'nodeboot', 'restore', backup)] : [];
  const text = `etcd stays at ${tag}, since that version may have rewritten the data.`;
  return { etcd: warningFinding('etcd-not-rolled-back', text, { remedies }) };
}

async function keptApiServer(context: NodeContext<ChangeInput>): Promise<KeptPods> {
  const [before, present] = await versionsOf(context, 'kube-apiserver');
  if (!before || !present || failedAtStart(context, 'kube-apiserver')) return {};
  if (!(await encryptsWithNewKey(context.host, before, present))) return {};
  const text = 'The API server keeps its new manifest, since it may have encrypted objects with its new key.';
  return { 'kube-apiserver': warningFinding('encryption-not-rolled-back', text) };
}

async function rollBackPod(
  context: ControlPlaneContext<ChangeInput>,
  name: StaticPodName,
  kept: KeptPods,
): Promise<void> {
  const present = await context.host.files.read(manifestPath(name));
  const undone = await rolledBackText(context, manifestPath(name));
  if (undone === undefined) return;
  await convergeRunningPod(context, name, kept[name] || present === undone ? undefined : undone);
  if (name === 'etcd') await followNewPeerUrl(context);
}

async function rollBackFiles(context: NodeContext<ChangeInput>, kept: KeptPods): Promise<void> {
  const { host, journal } = context;
  const { change } = context.input;
  if (!(await host.files.exists(PREVIOUS_FILES_DIR))) {
    throw failed('missing-input', `The copies of the previous files in ${PREVIOUS_FILES_DIR} are missing.`);
  }
  // A component that restarted on its own has read the new files, so it must restart again with the old ones.
  for (const component of COMPONENTS) await markUnknown(journal, await changedInputs(context, component));
  const manifests = STATIC_PODS.map(manifestPath);
  const list = change.previous?.files ?? [];
  // The user may have edited the files during the change.
  await archiveChanged(host.files, list, copiesName('rollback', host.clock.now()), 'current');
  for (const path of list.filter((one) => !manifests.includes(one))) {
    const text = KUBELET_SETTINGS.includes(path) ? await rolledBackText(context, path) : undefined;
    if (text === undefined || text !== (await host.files.read(path))) await restoreFile(host.files, path, text);
  }

  const { node, timeouts } = context.settings;
  const settings = { ...change.from, node, timeouts };
  const before = { ...context, ...createClients(context, settings, context.input), settings };
  const hasRestarted = await restartKubeletIfChanged(before);
  if (isControlPlane(settings)) {
    for (const name of STATIC_PODS) await rollBackPod({ ...before, settings }, name, kept);
  }
  if (hasRestarted) await waitForNode(before);
  if (context.settings.nodeboot?.virtualAddress && !settings.nodeboot?.virtualAddress) await removeKeepalived(context);
}

/** Restores the files from before the change, and restarts the pods that use them. The failure lists `error` first. */
export async function rollBack(
  context: NodeContext<ChangeInput>,
  error: unknown,
): Promise<{ rolledBack: boolean; failure: Failure }> {
  const cause = asFailure(error);
  let kept: KeptPods = {};
  const failureWith = (last: Finding): Failure =>
    new Failure('failed', [...cause.findings, ...Object.values(kept), last]);
  try {
    kept = { ...(await keptEtcd(context, cause)), ...(await keptApiServer(context)) };
    await rollBackFiles({ ...context, progress: (text) => context.progress(`rolling back: ${text}`) }, kept);
  } catch (second) {
    context.host.signal.throwIfAborted();
    const text = `The rollback failed too: ${asFailure(second).message}`;
    const remedies = [advice('Fix the cause and run the command again to resume.')];
    return { rolledBack: false, failure: failureWith(warningFinding('roll-back-failed', text, { remedies })) };
  }
  const except = Object.keys(kept).join(' and ');
  const text = `The ${context.input.change.command} was rolled back${except && `, except for ${except}`}, and the node works.`;
  return { rolledBack: true, failure: failureWith(infoFinding('rolled-back', text)) };
}
