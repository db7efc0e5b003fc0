// Adapts the archived manifests and kubelet files to this host. Only host-specific values change, so edits are kept.
import { dirname } from 'node:path';
import type { Pod } from 'kubernetes-types/core/v1';
import { nodeCgroupDriver } from '../../diagnosis/checks/cgroup-driver.ts';
import { localMemberOf } from '../../etcd/local.ts';
import { hostResolvConf } from '../../host/resolv-conf.ts';
import { editYaml } from '../../merge/edit-yaml.ts';
import { dig, digString, isObject, sameMeaning, toJson } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { isKubeletFile } from '../backup/kubelet-files.ts';
import { parsePod } from '../backup/pod-files.ts';
import type { Backup } from '../backup/read.ts';
import { replaceAddress } from '../moved.ts';

/** Sets existing flags, written as `--a=b` or `--a b`, and drops those whose value is undefined. */
function withFlags(words: string[], flags: Record<string, string | undefined>): string[] {
  const isBare = (word = ''): boolean => word.startsWith('--') && Object.hasOwn(flags, word.slice(2));
  return words.flatMap((word, index) => {
    const [, name = ''] = /^--([^=]+)/.exec(word) ?? [];
    if (Object.hasOwn(flags, name)) return flags[name] === undefined ? [] : `--${name}=${flags[name]}`;
    return isBare(words[index - 1]) && !String(word).startsWith('-') ? [] : word;
  });
}

/** The manifest for a cluster with this member alone. A member name that differs from the node name is kept. */
export function asSingleMember(manifest: string, nodeName: { from: string; to: string }): string {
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

/** Sets existing kubelet flags in an environment file or a unit. */
function withKubeletFlags(text: string, flags: Record<string, string>): string {
  return text.replace(/(--([\w-]+)[= ])[^\s"']+/g, (whole, start: string, name: string) =>
    Object.hasOwn(flags, name) ? `${start}${flags[name]}` : whole,
  );
}

/** Sets fields of a YAML document, and drops those whose value is undefined. Comments are kept. */
function withFields(text: string, fields: Record<string, string | undefined>): string {
  const present = tryFromYaml(text);
  const wanted = isObject(present) && { ...present, ...fields };
  return wanted && !sameMeaning(present, wanted) ? editYaml(text, wanted) : text;
}

/** The new content of each manifest and kubelet file, by path, with this host's name, address, runtime and resolver. */
export async function restoredContents(
  context: Pick<ControlPlaneContext, 'host' | 'init' | 'settings' | 'origins'>,
  backup: Backup,
): Promise<Map<string, string>> {
  const { host, settings } = context;
  const { node, localAPIEndpoint } = settings;
  const old = backup.index.settings;
  // The patches are not unpacked yet, and the archived files already include them.
  const cgroupDriver = await nodeCgroupDriver({ ...context, settings: { ...settings, patchesDirectory: undefined } });
  const flags = {
    'hostname-override': node.name,
    'container-runtime-endpoint': node.criSocket,
    'cgroup-driver': cgroupDriver,
  };

  const forThisHost = async (path: string, text: string): Promise<string> => {
    switch (path) {
      case paths.manifestPath('etcd'):
        return asSingleMember(text, { from: old.node.name, to: node.name });
      case paths.KUBELET_CONFIG: {
        const config = tryFromYaml(text);
        const value = digString(config, 'resolvConf');
        const resolvConf = await hostResolvConf(host.files, { value, isChosen: (value ?? '') in backup.index.files });
        const socket = dig(config, 'containerRuntimeEndpoint') ? { containerRuntimeEndpoint: node.criSocket } : {};
        return withFields(text, { resolvConf, ...socket, cgroupDriver });
      }
      case paths.KUBELET_INSTANCE_CONFIG:
        return withFields(text, { containerRuntimeEndpoint: node.criSocket });
      case paths.KUBELET_FLAGS_ENV: {
        const isNamed = node.name === host.machine.hostname.toLowerCase() || text.includes('--hostname-override');
        const named = text.replace(/^KUBELET_KUBEADM_ARGS="/m, (start) => `${start}--hostname-override=${node.name} `);
        return withKubeletFlags(isNamed ? text : named, flags);
      }
      default:
        return isKubeletFile(path) ? withKubeletFlags(text, flags) : text;
    }
  };

  const texts = new Map(backup.texts);
  // Format 1 lacks the kubelet's files, so this host's are kept.
  for (const path of paths.KUBELET_SETTINGS.filter((one) => !texts.has(one))) {
    const present = await host.files.read(path);
    if (present !== undefined) texts.set(path, present);
  }
  const contents = new Map<string, string>();
  for (const [path, text] of texts) {
    if (dirname(path) !== paths.MANIFESTS_DIR && !isKubeletFile(path)) continue;
    const moved = replaceAddress(text, old.localAPIEndpoint.advertiseAddress, localAPIEndpoint.advertiseAddress);
    contents.set(path, await forThisHost(path, moved));
  }
  return contents;
}
