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
import { asFailure } from '../pipeline/errors.ts';
import { mayBeNewer } from './etcd-version.ts';
import type { ChangeInput } from './input.ts';
import { restartKubeletIfChanged, waitForNode } from './kubelet.ts';
import { encryptsWithNewKey } from './plan/encryption.ts';
import { undoneText } from './plan/undo.ts';
import { archivePresent, copiesName, previousPath, restoreFile } from './previous-files.ts';
import { convergeRunningPod } from './roll.ts';

/** Causes that keep a program from getting as far as its data. */
const NEVER_RAN = /^(pod-.*|component-unknown-flag)$/;

/** A pod that has to stay as it is, since the old one could not read what it may have written. */
interface KeptPod {
  name: StaticPodName;
  finding: Finding;
}

async function versionsOf({ host }: NodeContext<ChangeInput>, name: StaticPodName): Promise<(Pod | undefined)[]> {
  const before = tryFromYaml(await host.files.read(previousPath(manifestPath(name)))) as Pod | undefined;
  return [before, await readManifest(host.files, name)];
}

/** Whether the failure came from this pod's own replacement, and no earlier attempt can have got further. */
function failedAtStart({ journal, resuming }: NodeContext<ChangeInput>, name: StaticPodName): boolean {
  return !resuming && isUnknown(journal, manifestPath(name));
}

/** A newer etcd rewrites its data as it starts. */
async function keptEtcd(context: NodeContext<ChangeInput>, cause: Failure): Promise<KeptPod[]> {
  const [before, tag] = (await versionsOf(context, 'etcd')).map(imageTagIn);
  const neverRan = failedAtStart(context, 'etcd') && cause.findings.some(({ id }) => NEVER_RAN.test(id));
  if (neverRan || !mayBeNewer(tag, before)) return [];
  const { backup } = context.input.change;
  const restore = 'To go back all the way, losing what was written since:';
  const remedies = backup ? [command(restore, 'nodeboot', 'restore', backup)] : [];
  const text = `etcd stays at ${tag}, since that version may have rewritten the data.`;
  return [{ name: 'etcd', finding: warningFinding('etcd-not-rolled-back', text, { remedies }) }];
}

async function keptApiServer(context: NodeContext<ChangeInput>): Promise<KeptPod[]> {
  const [before, present] = await versionsOf(context, 'kube-apiserver');
  if (!before || !present || failedAtStart(context, 'kube-apiserver')) return [];
  if (!(await encryptsWithNewKey(context.host, before, present))) return [];
  const text = 'The API server keeps its new manifest, since it may have encrypted objects with its new key.';
  return [{ name: 'kube-apiserver', finding: warningFinding('encryption-not-rolled-back', text) }];
}

async function rollBackPod(
  context: ControlPlaneContext<ChangeInput>,
  name: StaticPodName,
  isKept: boolean,
): Promise<void> {
  const [present, undone] = [
    await context.host.files.read(manifestPath(name)),
    await undoneText(context, manifestPath(name)),
  ];
  if (undone === undefined) return;
  await convergeRunningPod(context, name, isKept || present === undone ? undefined : undone);
  if (name === 'etcd') await followNewPeerUrl(context);
}

async function rollBackFiles(context: NodeContext<ChangeInput>, kept: StaticPodName[]): Promise<void> {
  const { host, journal } = context;
  const { change } = context.input;
  if (!(await host.files.exists(PREVIOUS_FILES_DIR))) {
    throw failed('missing-input', `The copies in ${PREVIOUS_FILES_DIR} are gone.`);
  }
  // A component that restarted by itself has read the new files, although they are about to be the old ones again.
  for (const component of COMPONENTS) await markUnknown(journal, await changedInputs(context, component));
  const manifests = STATIC_PODS.map(manifestPath);
  const list = change.previous?.files ?? [];
  await archivePresent(host.files, list, copiesName('rollback', host.clock.now()));
  for (const path of list.filter((one) => !manifests.includes(one))) {
    const text = KUBELET_SETTINGS.includes(path) ? await undoneText(context, path) : undefined;
    if (text === undefined || text !== (await host.files.read(path))) await restoreFile(host.files, path, text);
  }

  const { node, timeouts } = context.settings;
  const settings = { ...change.from, node, timeouts };
  const before = { ...context, ...createClients(context, settings, context.input), settings };
  const hasRestarted = await restartKubeletIfChanged(before);
  if (isControlPlane(settings)) {
    for (const name of STATIC_PODS) await rollBackPod({ ...before, settings }, name, kept.includes(name));
  }
  if (hasRestarted) await waitForNode(before);
}

/** Puts back the files from before the change, and the pods that run from them. The failure gives the cause first. */
export async function rollBack(
  context: NodeContext<ChangeInput>,
  error: unknown,
): Promise<{ rolledBack: boolean; failure: Failure }> {
  const cause = asFailure(error);
  const findings = [...cause.findings];
  const outcome = (rolledBack: boolean, last: Finding): { rolledBack: boolean; failure: Failure } => ({
    rolledBack,
    failure: new Failure('failed', [...findings, last]),
  });
  let kept: StaticPodName[];
  try {
    const pods = [...(await keptEtcd(context, cause)), ...(await keptApiServer(context))];
    findings.push(...pods.map(({ finding }) => finding));
    kept = pods.map(({ name }) => name);
    await rollBackFiles({ ...context, progress: (text) => context.progress(`rolling back: ${text}`) }, kept);
  } catch (second) {
    context.host.signal.throwIfAborted();
    const remedies = [advice('Fix the cause and run the command again, which goes on from here.')];
    return outcome(
      false,
      warningFinding('roll-back-failed', `The rollback failed too: ${asFailure(second).message}`, { remedies }),
    );
  }
  const text = `The ${context.input.change.command} was rolled back${kept.length > 0 ? `, but for ${kept.join(' and ')}` : ''}`;
  return outcome(true, infoFinding('rolled-back', `${text}, and the node works.`));
}
