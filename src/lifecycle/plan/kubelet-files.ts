import { inEarlierOrder } from '../../../templates/command-line.ts';
import { kubeletFlagsFile } from '../../../templates/kubelet-flags.ts';
import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { nodeCgroupDriver } from '../../diagnosis/checks/cgroup-driver.ts';
import { changes } from '../../merge/changes.ts';
import type { Argument, NodeSettings } from '../../model/config.ts';
import { dig, digString, toJson, type JsonObject } from '../../model/json.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, KUBELET_INSTANCE_CONFIG } from '../../model/paths.ts';
import { RELEASES, usesInstanceConfig } from '../../model/releases.ts';
import { minorOf } from '../../model/version.ts';
import { flagsDocument, instanceConfig, nodeKubeletConfig } from '../../node/kubelet/files.ts';
import { argumentsOfWords, flagWords, withFlagWords } from '../../state/kubelet-flags-file.ts';
import { allowingEarlierForm } from './earlier-form.ts';
import { basesOf, mergeDocument, replacementOf, type PlanContext, type PlannedFile, type Target } from './target.ts';
import { isUnsetInKubelet } from './unset.ts';
import { asYamlFile, parseFile, unparsable } from './yaml-file.ts';

export interface KubeletPlan {
  config: PlannedFile;
  flags: PlannedFile;
  instance?: PlannedFile;
}

const PAUSE_FLAG = /--pod-infra-container-image=(\S+)\/pause:[\d.]+(?![\w@-])/;
const UPSTREAM = ['registry.k8s.io', 'k8s.gcr.io'];

export function wordsIn(document: unknown): string[] {
  const words = dig(document, 'args');
  return Array.isArray(words) ? words.map(String) : [];
}

/** The flags in the parsed form of kubeadm-flags.env. */
export function argumentsIn(document: unknown): Argument[] {
  return argumentsOfWords(wordsIn(document));
}

/** The kubelet's files do not record the version they were written for, and a worker may be older than its cluster. */
function withOlderVersions(target: Target): Target {
  const older = target.earlier.slice(0, 1).flatMap((settings) =>
    RELEASES.filter(({ minor }) => minor < minorOf(settings.cluster.kubernetesVersion)).map(({ minor }) => ({
      ...settings,
      cluster: { ...settings.cluster, kubernetesVersion: `v1.${minor}.0` },
    })),
  );
  return { ...target, earlier: [...target.earlier, ...older] };
}

async function planConfig(context: PlanContext, target: Target): Promise<PlannedFile> {
  const { host, origins } = context;
  const text = await host.files.read(KUBELET_CONFIG);
  const current = parseFile(target, KUBELET_CONFIG, text, ({ kind }) => kind === 'KubeletConfiguration');
  // Keep the cgroup driver that the running pods use, unless the user's file sets one.
  const present = digString(current, 'cgroupDriver') ?? (await nodeCgroupDriver({ ...context, settings: target.to }));
  const isChosen = origins.some(({ kind, field }) => kind === 'KubeletConfiguration' && field === 'cgroupDriver');
  const driver = (isChosen && digString(target.to.kubelet, 'cgroupDriver')) || present;
  const next =
    replacementOf(target, KUBELET_CONFIG) ??
    toJson(await nodeKubeletConfig({ host, origins, settings: target.to }, driver));
  const bases = await basesOf(target, KUBELET_CONFIG, (settings) =>
    nodeKubeletConfig({ host, origins: [], settings }, present),
  );
  return asYamlFile(mergeDocument(target, KUBELET_CONFIG, { ...bases, current, next }, isUnsetInKubelet), text);
}

async function planFlags({ host }: PlanContext, target: Target, dropped: string[]): Promise<PlannedFile> {
  const { hostname } = host.machine;
  const text = await host.files.read(KUBELET_FLAGS_ENV);
  const words = text === undefined ? undefined : flagWords(text);
  if (text !== undefined && !words && !target.discardEdits && !target.replacements) {
    throw unparsable(KUBELET_FLAGS_ENV, 'it does not set KUBELET_KUBEADM_ARGS.');
  }
  const made = kubeletFlagsFile(target.to, { hostname, kubeletVersion: await installedKubeletVersion(host) });
  // kubeadm never updates the pause image after the join. So its tag is not a manual edit, and only an upgrade changes
  // it.
  const [pause = '', repository = ''] = PAUSE_FLAG.exec(words?.join(' ') ?? '') ?? [];
  const isSameRepository = repository === target.to.cluster.imageRepository;
  const fresh =
    target.replacements?.get(KUBELET_FLAGS_ENV) ??
    (!target.isUpgrade && isSameRepository ? made.replace(PAUSE_FLAG, () => pause) : made);
  const make = async (settings: NodeSettings): Promise<JsonObject> =>
    flagsDocument(kubeletFlagsFile(settings, { hostname }));
  // The kubelet exits on an unknown flag, so such a flag is removed even if it was added by hand.
  const isDropped = (word = ''): boolean => dropped.includes(/^--([^=]+)/.exec(word)?.[1] ?? '');
  const isValueOfDropped = (word: string, before = ''): boolean =>
    !word.startsWith('-') && !before.includes('=') && isDropped(before);
  const kept = words?.filter((word, index) => !isDropped(word) && !isValueOfDropped(word, words[index - 1]));
  const { base, otherBases = [] } = await basesOf(target, KUBELET_FLAGS_ENV, make);
  if (target.isUpgrade && (isSameRepository || UPSTREAM.includes(repository))) {
    otherBases.push({ args: [...wordsIn(base).filter((word) => !PAUSE_FLAG.test(word)), pause] });
  }
  const versions = { base, otherBases, current: kept && { args: kept }, next: flagsDocument(fresh) };
  // Without a record the old arguments are unknown, and may be the new ones.
  const [old] = target.recorded[KUBELET_FLAGS_ENV] ? target.earlier : [];
  const present = old ? await make(old) : versions.next;
  const forms = { present, earlier: { args: inEarlierOrder(wordsIn(present)) } };
  const outcome = mergeDocument(target, KUBELET_FLAGS_ENV, allowingEarlierForm(versions, forms));
  if (text === undefined || !words) return { ...outcome, text, content: fresh };

  const current = { args: words };
  const changed = changes(current, outcome.result);
  const content = changed.length > 0 ? withFlagWords(text, wordsIn(outcome.result)) : undefined;
  return { ...outcome, current, changes: changed, text, content };
}

async function planInstanceConfig({ host }: PlanContext, target: Target): Promise<PlannedFile> {
  const text = await host.files.read(KUBELET_INSTANCE_CONFIG);
  const current = parseFile(target, KUBELET_INSTANCE_CONFIG, text);
  const bases = await basesOf(target, KUBELET_INSTANCE_CONFIG, async (settings) => instanceConfig(settings));
  const next = replacementOf(target, KUBELET_INSTANCE_CONFIG) ?? instanceConfig(target.to);
  return asYamlFile(mergeDocument(target, KUBELET_INSTANCE_CONFIG, { ...bases, current, next }), text);
}

/** `dropped` lists the flags that the new kubelet version rejects. */
export async function planKubeletFiles(context: PlanContext, target: Target, dropped: string[]): Promise<KubeletPlan> {
  const wider = withOlderVersions(target);
  return {
    config: await planConfig(context, wider),
    flags: await planFlags(context, wider, dropped),
    instance: usesInstanceConfig(target.to.cluster) ? await planInstanceConfig(context, target) : undefined,
  };
}
