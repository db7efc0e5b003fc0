import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import type { Host } from '../../host/host.ts';
import { argumentValue } from '../../model/arguments.ts';
import { dig } from '../../model/json.ts';
import { KUBELET_CONFIG } from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { applyPatches } from '../../patches/apply.ts';
import { KUBELET_OPERATOR_FILES } from '../components/context.ts';
import type { ClusterCheckContext } from './context.ts';

const DROP_INS = '/etc/systemd/system/kubelet.service.d';
const UNTOUCHED = '\0';

interface KubeletSetting {
  value: unknown;
  /** Where the user set it. Absent for a value inherited from the cluster. */
  chosenIn?: string;
}

export type KubeletSources = Pick<
  ClusterCheckContext,
  'host' | 'node' | 'cluster' | 'origins' | 'patchesDirectory' | 'finished'
>;

/** The value that this node's kubelet will have, or undefined where its default holds. A flag's value is text. */
export async function kubeletSetting(context: KubeletSources, field: string, flag?: string): Promise<KubeletSetting> {
  const argument = flag === undefined ? undefined : await kubeletArgument(context, flag);
  if (argument) return argument;
  const { host, cluster, origins } = context;
  const path = field.split('.');
  const onDisk = context.finished ? tryFromYaml(await host.files.tryRead(KUBELET_CONFIG)) : undefined;
  if (onDisk) return { value: dig(onDisk, ...path), chosenIn: KUBELET_CONFIG };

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
  const flag = await kubeletArgument(context, 'feature-gates');
  if (flag?.value.split(',').includes(`${gate}=true`)) return true;
  return (await kubeletSwitch(context, `featureGates.${gate}`)) === true;
}

/** The service's own files come last on the kubelet's command line, and so win. */
export async function kubeletArgument(
  { host, node, origins }: Pick<KubeletSources, 'host' | 'node' | 'origins'>,
  flag: string,
): Promise<(KubeletSetting & { value: string }) | undefined> {
  const pattern = new RegExp(`^[^#\\n]*--${flag}(?:[= ]([^-\\s"'][^\\s"']*)|(?![\\w=-]))`, 'm');
  for (const [file, text] of await argumentFiles(host)) {
    const match = pattern.exec(text);
    if (match) return { value: match[1] ?? 'true', chosenIn: file };
  }
  const value = argumentValue(node.kubeletExtraArgs, flag);
  const origin = origins.find(({ field }) => field.endsWith(`kubeletExtraArgs.${flag}`));
  return value === undefined ? undefined : { value, chosenIn: origin?.where ?? 'nodeRegistration.kubeletExtraArgs' };
}

async function argumentFiles({ files }: Host): Promise<[path: string, text: string][]> {
  const dropIns = (await files.list(DROP_INS).catch(() => [])).filter((name) => name.endsWith('.conf'));
  const paths = [...KUBELET_OPERATOR_FILES, ...dropIns.toReversed().map((name) => `${DROP_INS}/${name}`)];
  return Promise.all(paths.map(async (path) => [path, (await files.tryRead(path)) ?? '']));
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
