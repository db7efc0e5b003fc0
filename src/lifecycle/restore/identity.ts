// An archived file for another host: only what tells one host from another is changed, so that every edit holds.
import type { Pod } from 'kubernetes-types/core/v1';
import { localMemberOf } from '../../etcd/local.ts';
import { editYaml } from '../../merge/edit-yaml.ts';
import { isObject, sameMeaning, toJson } from '../../model/json.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { parsePod } from '../backup/pod-files.ts';

/** Changes the flags that are there, in either spelling, and drops those whose value is undefined. */
function withFlags(words: string[], flags: Record<string, string | undefined>): string[] {
  const isBare = (word = ''): boolean => word.startsWith('--') && Object.hasOwn(flags, word.slice(2));
  return words.flatMap((word, index) => {
    const [, name = ''] = /^--([^=]+)/.exec(word) ?? [];
    if (Object.hasOwn(flags, name)) return flags[name] === undefined ? [] : `--${name}=${flags[name]}`;
    return isBare(words[index - 1]) && !String(word).startsWith('-') ? [] : word;
  });
}

/** etcd as the only member of its cluster. A name of its own, other than its node's, stays. */
export function asLoneMember(manifest: string, nodeName: { from: string; to: string }): string {
  const pod = parsePod(manifest);
  const [etcd, ...others] = pod?.spec?.containers ?? [];
  if (!pod || !etcd) return manifest;
  const member = localMemberOf(pod);
  const name = member.name === nodeName.from ? nodeName.to : member.name;
  const flags = { name, 'initial-cluster': `${name}=${member.peerUrl}`, 'initial-cluster-state': undefined };
  const [command, args] = [etcd.command, etcd.args].map((words) => words && withFlags(words, flags));
  const lone: Pod = { ...pod, spec: { ...pod.spec, containers: [{ ...etcd, command, args }, ...others] } };
  return sameMeaning(lone, pod) ? manifest : editYaml(manifest, toJson(lone));
}

/** Changes the flags that a file of variables gives to the kubelet. */
export function withKubeletFlags(text: string, flags: Record<string, string>): string {
  return text.replace(/(--([\w-]+)[= ])[^\s"']+/g, (whole, start: string, name: string) =>
    Object.hasOwn(flags, name) ? `${start}${flags[name]}` : whole,
  );
}

export function withKubeletFlagAdded(text: string, name: string, value: string): string {
  return text.includes(`--${name}`)
    ? text
    : text.replace(/^KUBELET_KUBEADM_ARGS="/m, (start) => `${start}--${name}=${value} `);
}

/** Sets fields of a YAML document, and drops those whose value is undefined. Its comments stay. */
export function withFields(text: string, fields: Record<string, string | undefined>): string {
  const present = tryFromYaml(text);
  const wanted = isObject(present) && { ...present, ...fields };
  return wanted && !sameMeaning(present, wanted) ? editYaml(text, wanted) : text;
}
