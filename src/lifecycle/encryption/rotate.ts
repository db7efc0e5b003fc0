// What `secrets rotate-key` decides, and how it waits for the other control planes.
import { encryptionUnfinished } from '../../diagnosis/doctor/encryption.ts';
import { poll, type Pending } from '../../host/wait.ts';
import { readKeyring } from '../../kube/keyring.ts';
import { isControlPlane, type ControlPlaneSettings } from '../../model/config.ts';
import { failed, Failure, refused } from '../../model/failure.ts';
import { listNames } from '../../model/names.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ControlPlaneContext, NodeContext } from '../../node/context.ts';
import { createNodeContext } from '../../node/create-context.ts';
import { currentSettings } from '../../state/current-settings.ts';
import { readEncryptionProgress, readKeyFile, usesKeyFile, type EncryptionProgress } from '../../state/encryption.ts';
import type { Session } from '../../state/session.ts';
import { changeContext, type ChangeInput } from '../input.ts';
import { liveClient, MISSING_CONFIG, openNode, requireControlPlane, type OpenNode } from '../open-node.ts';
import { refreshStaticPod } from '../roll.ts';
import { describeChange } from '../transaction.ts';

export interface RotateInput extends ChangeInput {
  node: OpenNode;
}

export interface Rotation {
  node: OpenNode;
  settings: ControlPlaneSettings;
  /** Whether a new key is generated. Otherwise what is under way is finished. */
  begins: boolean;
}

export const ROTATION_PLAN = 'Each API server restarts three times, one at a time, and every Secret is stored anew.';

const COMMAND = 'secrets rotate-key';
/** For one other control plane to do its part, which its schedule starts within a minute. */
const [USUAL_TURN_MS, TURN_TIMEOUT_MS] = [75_000, 5 * 60_000];

/** A run that was killed may have left the API server stopped, and the kubelet may wait minutes to start it again. */
async function withApiServer(session: Session, node: OpenNode): Promise<OpenNode> {
  const { journal, installed, settings } = node;
  if (!node.unreadable || !journal.data.change || !isControlPlane(settings)) return node;
  const context = await createNodeContext(session, { settings, journal, input: undefined, resuming: true });
  await refreshStaticPod(context, 'kube-apiserver');
  const current = await currentSettings(session, installed, journal);
  return { ...node, ...current, settings: { ...current.settings, node: settings.node } };
}

/** Takes the lock, and asks before a new rotation. */
export async function prepareRotation(session: Session, { resume }: { resume: boolean }): Promise<Rotation> {
  const { files } = session.host;
  const node = await withApiServer(session, await openNode(session, { command: COMMAND }));
  const settings = requireControlPlane(node, COMMAND);
  if (node.unreadable) throw new Failure('refused', node.unreadable.findings);
  if (node.source !== 'cluster') throw refused('cluster-config-missing', MISSING_CONFIG);
  if (!settings.nodeboot?.encryptSecrets) {
    throw refused('encryption-off', 'This cluster does not have encryptSecrets, so nodeboot has no key to rotate.', {
      remedies: [
        advice('Set `encryptSecrets: true` in a NodebootConfiguration, and run `nodeboot reconfigure --config FILE`.'),
      ],
    });
  }
  await readKeyFile(files, settings.cluster);
  if (!(await usesKeyFile(files, settings.cluster))) {
    throw refused('encryption-off', "This node's API server does not have the cluster's encryption keys yet.", {
      remedies: [command('Give them to it:', 'nodeboot', 'reconfigure')],
    });
  }
  const progress = await readEncryptionProgress(session, await liveClient(session, node), settings);
  const begins = !resume && (progress?.stage ?? 'done') === 'done';
  const others = progress?.waitingFor.filter((name) => name !== settings.node.name) ?? [];
  if (begins && progress && others.length > 0)
    throw new Failure('refused', [{ ...encryptionUnfinished({ ...progress, waitingFor: others }), severity: 'error' }]);
  if (begins) {
    session.say(ROTATION_PLAN);
    await session.confirm('Rotate the key?');
  } else if (progress && progress.stage !== 'done') session.say(`The cluster is at the stage ${progress.stage}.`);
  return { node, settings, begins };
}

/** Each turn is a change of its own, so that the Lease is free for the other control planes in between. */
export async function turnContext(
  session: Session,
  { node, settings }: Rotation,
): Promise<ControlPlaneContext<RotateInput>> {
  const intent = { command: COMMAND, from: settings, to: settings, canRollBack: false } as const;
  const change = await describeChange(session, node.journal, intent);
  return changeContext(session, node.journal, { settings, input: { change, node } });
}

export async function progressOf(context: ControlPlaneContext): Promise<EncryptionProgress> {
  const progress = await readEncryptionProgress(context, await context.api(), context.settings);
  if (progress) return progress;
  throw failed('encryption-keys-unusable', "The Secret with the cluster's keys is missing.", {
    remedies: [command('Store it again:', 'nodeboot', 'reconfigure')],
  });
}

/** Returns once this node has something to do again, or the rotation is done. */
export async function waitForTurn(context: ControlPlaneContext, last: EncryptionProgress): Promise<void> {
  const { clock } = context.host;
  let [seen, deadline] = [last, clock.elapsed() + TURN_TIMEOUT_MS];
  const until = async (): Promise<boolean | Pending> => {
    if ((await readKeyring(await context.api()))?.stage !== last.stage) return true;
    const { value: now = seen } = await attemptRead(() => progressOf(context));
    if (now.waitingFor.length === 0 || now.waitingFor.includes(context.settings.node.name)) return true;
    if (now.waitingFor.length < seen.waitingFor.length) [seen, deadline] = [now, clock.elapsed() + TURN_TIMEOUT_MS];
    if (clock.elapsed() > deadline) throw new Failure('failed', [{ ...encryptionUnfinished(now), severity: 'error' }]);
    const isLate = deadline - clock.elapsed() < TURN_TIMEOUT_MS - USUAL_TURN_MS;
    return { progress: listNames(now.waitingFor), reason: isLate ? encryptionUnfinished(now) : undefined };
  };
  await poll(context, { what: `the stage ${last.stage} elsewhere`, timeoutMs: Infinity, intervalMs: 2000, until });
}

/** For `reconfigure`, which does not wait for the other control planes. */
export async function noteEncryption(context: NodeContext): Promise<void> {
  const { settings } = context;
  if (!isControlPlane(settings) || !settings.nodeboot?.encryptSecrets) return;
  const progress = await progressOf({ ...context, settings });
  if (progress.stage !== 'done') context.report({ ...encryptionUnfinished(progress), severity: 'info' });
}
