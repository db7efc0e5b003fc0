import type { Origin } from '../../model/config.ts';
import type { ComponentName, DiagnosisContext } from './context.ts';

/** A setting that someone wrote, which an error may be about. */
interface Suspect {
  name: string;
  value: string;
  /** Whether it is a setting of the very component that complains. */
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

/** Where the user wrote the setting that these words of a component are about, if they name one or its value. */
export async function locateSetting(
  scene: DiagnosisContext,
  component: ComponentName,
  words: string,
): Promise<string | undefined> {
  const files = await scene.settingsFiles(component);
  const inFiles = await Promise.all(files.map((path) => suspectsInFile(scene, path)));
  const suspects = [...scene.origins.map((origin) => suspectOf(origin, component)), ...inFiles.flat()];
  const ranked = suspects
    .map((suspect) => ({ suspect, score: scoreOf(suspect, words) }))
    .filter(({ score }) => score > 0)
    .toSorted((one, other) => other.score - one.score);
  return ranked[0]?.suspect.place;
}

function suspectOf({ kind, field, value, where }: Origin, component: ComponentName): Suspect {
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
async function suspectsInFile({ host }: DiagnosisContext, path: string): Promise<Suspect[]> {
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

function scoreOf({ name, value, own }: Suspect, words: string): number {
  const asFlag = own && (mentions(words, `--${name}`) || mentions(words, `-${name}`));
  // A name like "path" turns up in any sentence; one like "evictionHard" or "max-pods" does not.
  const byName = own && /[a-z][A-Z-]/.test(name) && mentions(words.toLowerCase(), name.toLowerCase());
  const parts = own ? [value, ...value.split(/[,=]|\w{1,8}:\/\//)] : [value];
  const matched = parts.filter((part) => isTelling(part, own) && mentions(words, part));
  const longest = Math.max(0, ...matched.map((part) => part.length));
  // Among equals, the longer value is the less likely to be there by chance.
  const byValue = longest > 0 ? (own ? 3 : 1) + Math.min(longest, 99) / 100 : 0;
  return (asFlag ? 4 : byName ? 2 : 0) + byValue;
}

/** Whether it means anything to find this value in a sentence. */
function isTelling(value: string, own: boolean): boolean {
  if (/^(127\.0\.0\.1|0\.0\.0\.0|v?\d+\.\d+\.\d+|kube-.*|true|false|Pod)$/.test(value)) return false;
  return own ? value.length >= 3 && !/^([a-z]+|\d{1,3})$/.test(value) : /[./:]/.test(value) || /^\d{4,5}$/.test(value);
}

function mentions(words: string, term: string): boolean {
  const escaped = term.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`(?<![\\w/-])${escaped}(?![\\w-]|\\.\\w)`).test(words);
}
