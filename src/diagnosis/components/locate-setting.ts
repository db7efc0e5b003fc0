import type { Origin } from '../../model/config.ts';
import type { ComponentName, DiagnosisContext } from './context.ts';

/** A setting that someone wrote, which an error may be about. */
interface Candidate {
  name: string;
  value: string;
  /** Whether it belongs to the component that logged the error. */
  own: boolean;
  place: string;
}

const OWN_FIELDS: Record<ComponentName, RegExp> = {
  kubelet: /^(KubeletConfiguration:|\w+:nodeRegistration\.kubeletExtraArgs)/,
  etcd: /^ClusterConfiguration:etcd\.local\./,
  'kube-apiserver': /^ClusterConfiguration:(apiServer|etcd\.external)\./,
  'kube-controller-manager': /^ClusterConfiguration:controllerManager\./,
  'kube-scheduler': /^ClusterConfiguration:scheduler\./,
};
const ARGUMENT = /^(.*\.(?:extraArgs|kubeletExtraArgs))\.(.+)$/;
const MAX_FILE_BYTES = 256 << 10;

/** Where the user wrote the setting that a component's error mentions, by name or by value. */
export async function locateSetting(
  context: DiagnosisContext,
  component: ComponentName,
  errorText: string,
): Promise<string | undefined> {
  const files = await context.settingsFiles(component);
  const inFiles = await Promise.all(files.map((path) => candidatesInFile(context, path)));
  const candidates = [...context.origins.map((origin) => candidateOf(origin, component)), ...inFiles.flat()];
  const scores = candidates.map((candidate) => scoreOf(candidate, errorText));
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  return best > 0 ? candidates[scores.indexOf(best)]?.place : undefined;
}

function candidateOf({ kind, field, value, where }: Origin, component: ComponentName): Candidate {
  const [, list, argument] = ARGUMENT.exec(field) ?? [];
  const shown = kind === 'KubeletConfiguration' ? `${field} in the KubeletConfiguration` : field;
  return {
    name: argument ?? field.replace(/.*\./, ''),
    value,
    own: OWN_FIELDS[component].test(`${kind}:${field}`),
    place: `${argument ? `${argument} in ${list}` : shown} (${where})`,
  };
}

/** Flags, and the `key: value` lines of YAML. */
async function candidatesInFile({ host }: DiagnosisContext, path: string): Promise<Candidate[]> {
  const text = (await host.files.readRange(path, 0, MAX_FILE_BYTES).catch(() => undefined))?.toString() ?? '';
  return text.split('\n').flatMap((line, index) => {
    if (/^\s*#/.test(line)) return [];
    const flags = [...line.matchAll(/(?<![\w-])(--[a-z][\w-]*)(?:=([^\s"']*))?/g)];
    const settings = flags.length > 0 ? flags : [...line.matchAll(/^[\s-]{0,40}([\w./-]+): +["']?([^\s"']+)/g)];
    return settings.map(([, name = '', value = '']) => ({
      name: name.replace(/^--/, ''),
      value,
      own: true,
      place: `${name} (${path}, line ${index + 1})`,
    }));
  });
}

function scoreOf({ name, value, own }: Candidate, errorText: string): number {
  // It repeats the port that another flag binds.
  if (/advertise-\w+-urls/.test(name) && errorText.includes('bind: address already in use')) return 0;
  const asFlag = own && (mentions(errorText, `--${name}`) || mentions(errorText, `-${name}`));
  // A name like "path" turns up in any sentence; one like "evictionHard" or "max-pods" does not.
  const byName = own && /[a-z][A-Z-]/.test(name) && mentions(errorText.toLowerCase(), name.toLowerCase());
  const parts = own ? [value, ...value.split(/[,=]|\w{1,8}:\/\//)] : [value];
  const matched = parts.filter((part) => isDistinctive(part, own) && mentions(errorText, part));
  const longest = Math.max(0, ...matched.map((part) => part.length));
  // Among equals, the longer value is the less likely to be there by chance.
  const byValue = longest > 0 ? (own ? 3 : 1) + Math.min(longest, 99) / 100 : 0;
  return (asFlag ? 4 : byName ? 2 : 0) + byValue;
}

/** Whether this value is unlikely to appear in a message by chance. */
function isDistinctive(value: string, own: boolean): boolean {
  if (/^(127\.0\.0\.1|0\.0\.0\.0|v?\d+\.\d+\.\d+|kube-.*|true|false|Pod)$/.test(value)) return false;
  return own ? value.length >= 3 && !/^([a-z]+|\d{1,3})$/.test(value) : /[./:]/.test(value) || /^\d{4,5}$/.test(value);
}

function mentions(errorText: string, term: string): boolean {
  const escaped = term.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`(?<![\\w/-])${escaped}(?![\\w-]|\\.\\w)`).test(errorText);
}
