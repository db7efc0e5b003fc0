// This node's part in each stage of turning encryption on, or of rotating the key. It never waits for another node.
import { keyName, type KeyFile } from '../../../templates/encryption-config.ts';
import * as keyrings from '../../kube/keyring.ts';
import { describeReference } from '../../kube/resources.ts';
import { unseal } from '../../kube/sealing.ts';
import { failed } from '../../model/failure.ts';
import { ENCRYPTION_FLAG, keyFilePath } from '../../model/maintenance.ts';
import { listNames } from '../../model/names.ts';
import { changedIf, unchanged, type Outcome } from '../../model/outcome.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { isUnknown, restarting, runningContainers } from '../../node/loaded-inputs.ts';
import { annotateNode } from '../../node/node-object.ts';
import * as state from '../../state/encryption.ts';
import { handOverAddress } from '../hand-over.ts';
import { refreshStaticPod } from '../roll.ts';
import { followKeyring, ownSealingKey } from './key-file.ts';
import { rewriteSecrets } from './rewrite.ts';

async function fileInUse({ host: { files }, settings: { cluster } }: ControlPlaneContext): Promise<KeyFile> {
  const file = await state.readKeyFile(files, cluster);
  if (file && (await state.usesKeyFile(files, cluster))) return file;
  const cause = file
    ? `This node's API server runs without --${ENCRYPTION_FLAG}=${keyFilePath(cluster)}.`
    : `${keyFilePath(cluster)} is missing.`;
  throw failed('encryption-keys-unusable', cause, {
    remedies: [command('Set it up, undoing any edit of that flag:', 'nodeboot', 'reconfigure')],
  });
}

/** The journal knows of nodeboot's own writes, and the file's time of a copy that someone else has put there. */
async function isNotLoaded({ host, cri, journal, settings }: ControlPlaneContext): Promise<boolean> {
  const path = keyFilePath(settings.cluster);
  const { modifiedMs = 0 } = (await host.files.stat(path)) ?? {};
  const isNewer = ({ createdMs }: { createdMs: number }): boolean =>
    createdMs < modifiedMs && modifiedMs <= host.clock.now();
  return isUnknown(journal, path) || (await runningContainers(cri, 'kube-apiserver')).some(isNewer);
}

/** Restarts the API server if it has to, and only then tells the other control planes. */
async function loadKeyFile(context: ControlPlaneContext): Promise<boolean> {
  const providers = state.providersOfFile(await fileInUse(context));
  const restarts = await isNotLoaded(context);
  if (restarts) {
    await handOverAddress(context);
    await restarting(context, 'kube-apiserver', () => refreshStaticPod(context, 'kube-apiserver', { restart: true }));
  }
  return (await annotateNode(context, { [state.PROVIDERS_ANNOTATION]: providers })) || restarts;
}

async function othersWithout(context: ControlPlaneContext, file: KeyFile): Promise<string[]> {
  return state.controlPlanesWithout(context, await context.api(), context.settings, state.providersOfFile(file));
}

async function store(
  context: ControlPlaneContext,
  stage: keyrings.Stage,
  keys: Buffer[],
  present?: keyrings.Keyring,
): Promise<void> {
  await keyrings.storeKeyring(await context.api(), { stage, keys, sealWith: await ownSealingKey(context) }, present);
}

/** After `init`, or if the Secret was deleted. Which Secrets are under which key is unknown, so they are all checked. */
async function storeOwnKeys(context: ControlPlaneContext): Promise<void> {
  await loadKeyFile(context);
  const file = await fileInUse(context);
  const others = await othersWithout(context, file);
  if (others.length === 0) return store(context, file.encrypts ? 'rewrite' : 'add-key', file.keys);
  const cause = `${describeReference(keyrings.KEYRING)} is missing, and ${listNames(others)} may have other keys than this node.`;
  const fix = `Give every control plane the ${keyFilePath(context.settings.cluster)} that has the most keys, and run \`nodeboot reconfigure\` on each.`;
  throw failed('encryption-keys-unusable', cause, { remedies: [advice(fix)] });
}

/** Makes the API server run with the keys that the cluster has now. */
export async function loadKeys(context: ControlPlaneContext): Promise<boolean> {
  const keyring = await keyrings.readKeyring(await context.api());
  if (!keyring) {
    await context.host.settle(() => storeOwnKeys(context));
    return true;
  }
  const changes = [await followKeyring(context, keyring), await loadKeyFile(context)];
  // The service account key has been replaced, and joining nodes have only the new one.
  const isLocked = !unseal(keyring.sealed, await ownSealingKey(context));
  if (isLocked) await store(context, keyring.stage, (await fileInUse(context)).keys, keyring);
  return [...changes, isLocked].includes(true);
}

/** Someone else may have begun a rotation meanwhile, which is then as good. */
export async function beginRotation(context: ControlPlaneContext): Promise<Outcome> {
  const keyring = await keyrings.readKeyring(await context.api());
  if (keyring?.stage !== 'done') return unchanged();
  const key = keyrings.generateEncryptionKey();
  const { keys } = keyrings.keyFileOf(keyring, await ownSealingKey(context), (await fileInUse(context)).keys);
  await store(context, 'add-key', [...keys, key], keyring);
  return changedIf(true, keyName(key));
}

function following(stage: keyrings.Stage, keys: Buffer[]): [keyrings.Stage, Buffer[]] {
  if (stage === 'add-key') return ['promote-key', keys.toReversed()];
  if (stage === 'promote-key') return ['rewrite', keys];
  return keys.length > 1 ? ['drop-key', keys.slice(0, 1)] : ['done', keys];
}

/** If the cluster is at this stage, does this node's part. The last control plane to do so begins the next stage. */
export async function runStage(context: ControlPlaneContext, stage: keyrings.Stage): Promise<Outcome | undefined> {
  const keyring = await keyrings.readKeyring(await context.api());
  if (keyring?.stage !== stage) return undefined;
  const changes = [await followKeyring(context, keyring), await loadKeyFile(context)];
  const file = await fileInUse(context);
  const others = await othersWithout(context, file);
  if (others.length > 0) return changedIf(changes, `not yet on ${listNames(others)}`);
  let note: string | undefined;
  await context.host.settle(async () => {
    const [key] = file.keys;
    if (stage === 'rewrite' && key) note = `${await rewriteSecrets(context, key)} Secrets`;
  });
  await store(context, ...following(stage, file.keys), keyring);
  return changedIf(true, note);
}
