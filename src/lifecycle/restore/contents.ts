import { dirname } from 'node:path';
import { nodeCgroupDriver } from '../../diagnosis/checks/cgroup-driver.ts';
import { hostResolvConf } from '../../host/resolv-conf.ts';
import { dig, digString } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { ControlPlaneContext } from '../../node/context.ts';
import { isKubeletFile } from '../backup/kubelet-files.ts';
import type { Backup } from '../backup/read.ts';
import { replaceAddress } from '../moved.ts';
import { asLoneMember, withFields, withKubeletFlagAdded, withKubeletFlags } from './identity.ts';

async function kubeletConfigFor(
  { host, settings }: Pick<ControlPlaneContext, 'host' | 'init' | 'settings' | 'origins'>,
  backup: Backup,
  text: string,
): Promise<string> {
  const config = tryFromYaml(text);
  const value = digString(config, 'resolvConf');
  const resolvConf = await hostResolvConf(host.files, { value, isChosen: (value ?? '') in backup.index.files });
  const hasSocket = !!dig(config, 'containerRuntimeEndpoint');
  return withFields(text, { resolvConf, ...(hasSocket && { containerRuntimeEndpoint: settings.node.criSocket }) });
}

/**
 * The content that each manifest and each of the kubelet's files is to get, by path: the archive's, with this host's
 * name, address, runtime and resolver. It changes nothing. A file that neither the archive nor the host has is
 * not listed.
 */
export async function restoredContents(
  context: Pick<ControlPlaneContext, 'host' | 'init' | 'settings' | 'origins'>,
  backup: Backup,
): Promise<Map<string, string>> {
  const { host, settings } = context;
  const { node, localAPIEndpoint } = settings;
  const old = backup.index.settings;
  // The patches are still in the archive, and what they did is in its files.
  const cgroupDriver = await nodeCgroupDriver({ ...context, settings: { ...settings, patchesDirectory: undefined } });
  const flags = {
    'hostname-override': node.name,
    'container-runtime-endpoint': node.criSocket,
    'cgroup-driver': cgroupDriver,
  };

  const forThisHost = async (path: string, text: string): Promise<string> => {
    switch (path) {
      case paths.manifestPath('etcd'):
        return asLoneMember(text, { from: old.node.name, to: node.name });
      case paths.KUBELET_CONFIG:
        return withFields(await kubeletConfigFor(context, backup, text), { cgroupDriver });
      case paths.KUBELET_INSTANCE_CONFIG:
        return withFields(text, { containerRuntimeEndpoint: node.criSocket });
      case paths.KUBELET_FLAGS_ENV: {
        const isHostName = node.name === host.machine.hostname.toLowerCase();
        return withKubeletFlags(isHostName ? text : withKubeletFlagAdded(text, 'hostname-override', node.name), flags);
      }
      default:
        return isKubeletFile(path) ? withKubeletFlags(text, flags) : text;
    }
  };

  const texts = new Map(backup.texts);
  // Format 1 lacks the kubelet's files, so those of this host stay.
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
