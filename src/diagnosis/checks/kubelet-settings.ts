import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { kubeletService } from '../../../templates/services/kubelet.ts';
import type { Host } from '../../host/host.ts';
import type { ArgumentSource, OwnDefinition } from '../../init-systems/contract.ts';
import { launcherArguments } from '../../init-systems/shared/arguments.ts';
import { dig } from '../../model/json.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import type { ServiceSpec } from '../../model/service.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { applyPatches } from '../../patches/apply.ts';
import type { ClusterCheckContext } from './context.ts';

const UNTOUCHED = '\0';

interface KubeletSetting {
  value: unknown;
  /** Where the user set it. Absent for a value inherited from the cluster. */
  chosenIn?: string;
}

type FlagValue = KubeletSetting & { value: string };
export type FlagSources = Pick<ClusterCheckContext, 'host' | 'init' | 'node' | 'origins' | 'finished'>;
export type KubeletSources = FlagSources & Pick<ClusterCheckContext, 'cluster' | 'patchesDirectory'>;

/** The value that this node's kubelet will have, or undefined where its default holds. A flag's value is text. */
export async function kubeletSetting(context: KubeletSources, field: string, flag?: string): Promise<KubeletSetting> {
  const argument = flag === undefined ? undefined : await kubeletArgument(context, flag);
  if (argument) return argument;
  const { host, cluster, origins } = context;
  const path = field.split('.');
  const file = (await kubeletArgument(context, 'config'))?.value ?? KUBELET_CONFIG;
  const isOnDisk = context.finished || file !== KUBELET_CONFIG;
  const onDisk = isOnDisk ? tryFromYaml(await host.files.tryRead(file)) : undefined;
  if (onDisk) return { value: dig(onDisk, ...path), chosenIn: file };

  const patched = await patchedValue(context, field);
  if (patched) return { ...patched, chosenIn: `a patch under ${context.patchesDirectory}` };
  const origin = origins.find((each) => each.kind === 'KubeletConfiguration' && each.field === field);
  return { value: dig(cluster.kubelet, ...path), chosenIn: origin?.where };
}

/** Undefined where the setting is left at its default. */
export async function kubeletSwitch(
  context: KubeletSources,
  field: string,
  flag?: string,
): Promise<boolean | undefined> {
  const { value } = await kubeletSetting(context, field, flag);
  if (typeof value === 'string') return !/^(f|false|0)$/i.test(value);
  return typeof value === 'boolean' ? value : undefined;
}

export async function kubeletGate(context: KubeletSources, gate: string): Promise<boolean> {
  // Unlike other flags, each `--feature-gates` adds to those before it.
  const gates = (await flagValues(context, 'feature-gates')).flatMap(({ value }) => value.split(','));
  const byFlag = gates.findLast((one) => one.startsWith(`${gate}=`));
  return byFlag ? byFlag === `${gate}=true` : (await kubeletSwitch(context, `featureGates.${gate}`)) === true;
}

/** The last value of a flag on the kubelet's command line, which is the one that counts. */
export async function kubeletArgument(context: FlagSources, flag: string): Promise<FlagValue | undefined> {
  return (await flagValues(context, flag)).at(-1);
}

type ServiceSources = Pick<FlagSources, 'host' | 'init' | 'finished'>;

async function serviceOn(host: Host): Promise<ServiceSpec> {
  return kubeletService({ program: (await host.processes.find('kubelet')) ?? '/usr/bin/kubelet', environment: {} });
}

export async function serviceArguments({ host, init, finished }: ServiceSources): Promise<ArgumentSource[]> {
  const service = await serviceOn(host);
  return init.arguments?.(service, finished ? 'now' : 'installed') ?? launcherArguments(host.files, service);
}

export async function ownKubeletService({ host, init }: ServiceSources): Promise<OwnDefinition | undefined> {
  return init.ownDefinition?.(await serviceOn(host));
}

export async function flagValues(context: FlagSources, flag: string): Promise<FlagValue[]> {
  const { node, origins } = context;
  const sources = await serviceArguments(context);
  const origin = origins.find(({ field }) => field.endsWith(`kubeletExtraArgs.${flag}`));
  const chosenIn = origin?.where ?? 'nodeRegistration.kubeletExtraArgs';
  return sources.flatMap(({ path, words }) =>
    // That file is written from the settings.
    path === KUBELET_FLAGS_ENV
      ? node.kubeletExtraArgs.filter(({ name }) => name === flag).map(({ value }) => ({ value, chosenIn }))
      : valuesIn(words, flag).map((value) => ({ value, chosenIn: path })),
  );
}

function valuesIn(words: string[], flag: string): string[] {
  return words.flatMap((word, index) => {
    if (word.startsWith(`--${flag}=`)) return word.slice(flag.length + 3);
    const next = words[index + 1];
    return word === `--${flag}` ? (next === undefined || next.startsWith('-') ? 'true' : next) : [];
  });
}

/** A patch that repeats the cluster's value is a choice too, so the field starts from a sentinel value. */
async function patchedValue(
  { host, cluster, patchesDirectory }: KubeletSources,
  field: string,
): Promise<KubeletSetting | undefined> {
  const path = field.split('.');
  const before = { ...clusterKubeletConfig(cluster), ...(path.length === 1 && { [field]: UNTOUCHED }) };
  // A patch that does not apply is reported when the file is written.
  const after = await applyPatches(host, patchesDirectory, 'kubeletconfiguration', before).catch(() => before);
  const value = dig(after, ...path);
  return value === dig(before, ...path) ? undefined : { value };
}
