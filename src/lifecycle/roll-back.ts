import type { Pod } from 'kubernetes-types/core/v1';
import { isControlPlane, type ControlPlaneSettings } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { infoFinding, warningFinding, type Finding } from '../model/finding.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { advice, command } from '../model/remedy.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { imageTagIn, readManifest } from '../node/installed-node.ts';
import { followNewPeerUrl } from '../node/peer-url.ts';
import { inputsChangedMs } from '../node/stale-pods.ts';
import { asFailure } from '../pipeline/errors.ts';
import type { ChangeWork } from './context.ts';
import { mayBeNewer } from './etcd-version.ts';
import { restartKubelet } from './kubelet.ts';
import { KUBELET_FILES, previousPath, putBack } from './previous-files.ts';
import { refreshStaticPod, replaceStaticPod } from './roll.ts';

/** Causes that keep a program from getting as far as its data. */
const NEVER_RAN = /^(pod-.*|component-unknown-flag)$/;

/** A newer etcd rewrites its data as it starts, after which the older one must not be given it. */
async function etcdTagToKeep({ host, resuming }: ChangeWork, cause: Failure): Promise<string | undefined> {
  const tag = imageTagIn(await readManifest(host.files, 'etcd'));
  const before = tryFromYaml(await host.files.read(previousPath(manifestPath('etcd')))) as Pod | undefined;
  if (!mayBeNewer(tag, imageTagIn(before))) return undefined;
  const neverRan =
    !resuming && cause.findings.some(({ id, cause: text }) => NEVER_RAN.test(id) && text.startsWith('etcd '));
  return neverRan ? undefined : tag;
}

async function putBackPod(work: ChangeWork<ControlPlaneSettings>, name: StaticPodName, isKept: boolean): Promise<void> {
  const { host, change } = work;
  const [present, manifest] = await Promise.all(
    [manifestPath(name), previousPath(manifestPath(name))].map((path) => host.files.read(path)),
  );
  if (manifest === undefined) return;
  if (isKept || present === manifest) await refreshStaticPod(work, name, await inputsChangedMs(host, name));
  else await replaceStaticPod(work, name, { manifest, knownUid: change.previous?.podUids[name] });
  if (name === 'etcd') await followNewPeerUrl(work);
}

async function putEverythingBack(work: ChangeWork, keepEtcd: boolean): Promise<void> {
  const { host, change } = work;
  const settings = { ...change.from, timeouts: work.settings.timeouts };
  const manifests = STATIC_PODS.map(manifestPath);
  const changed: string[] = [];
  for (const path of change.previous?.files ?? []) {
    if (!manifests.includes(path) && (await putBack(host.files, path))) changed.push(path);
  }
  if (changed.some((path) => KUBELET_FILES.includes(path))) await restartKubelet({ ...work, settings });
  if (!isControlPlane(settings)) return;
  for (const name of STATIC_PODS) await putBackPod({ ...work, settings }, name, name === 'etcd' && keepEtcd);
}

function etcdKept(tag: string, backup: string | undefined): Finding {
  return warningFinding(
    'etcd-not-rolled-back',
    `etcd stays at ${tag}, since that version may have rewritten the data.`,
    {
      remedies: backup
        ? [command('To go back all the way, losing what was written since:', 'nodeboot', 'restore', backup)]
        : [],
    },
  );
}

/** Puts back the files from before the change, and the pods that run from them. The failure gives the cause first. */
export async function rollBack(work: ChangeWork, error: unknown): Promise<{ isUndone: boolean; failure: Failure }> {
  const cause = asFailure(error);
  const keptTag = await etcdTagToKeep(work, cause);
  const findings = [...cause.findings, ...(keptTag ? [etcdKept(keptTag, work.change.backup)] : [])];
  const outcome = (isUndone: boolean, last: Finding): { isUndone: boolean; failure: Failure } => ({
    isUndone,
    failure: new Failure('failed', [...findings, last]),
  });
  try {
    await putEverythingBack(
      { ...work, progress: (text) => work.progress(`rolling back: ${text}`) },
      keptTag !== undefined,
    );
  } catch (second) {
    work.host.signal.throwIfAborted();
    const remedies = [advice('Mend the cause and run the command again, which goes on from here.')];
    return outcome(
      false,
      warningFinding('roll-back-failed', `Going back failed too: ${asFailure(second).message}`, { remedies }),
    );
  }
  return outcome(
    true,
    infoFinding('rolled-back', `The ${work.change.command} was undone, and the node works as it did before.`),
  );
}
