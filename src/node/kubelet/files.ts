import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { kubeletFlagsFile } from '../../../templates/kubelet-flags.ts';
import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { nodeCgroupDriver } from '../../diagnosis/checks/cgroup-driver.ts';
import { hostResolvConf } from '../../host/resolv-conf.ts';
import { dig, type JsonObject } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { usesInstanceConfig } from '../../model/releases.ts';
import { applyPatches } from '../../patches/apply.ts';
import type { NodeWork } from '../context.ts';
import { convergeFile, convergeYaml } from '../converge-file.ts';

const MODE = 0o644;

function nodeResolvConf({ host, settings, origins }: NodeWork): Promise<string | undefined> {
  const isChosen = origins.some(({ kind, field }) => kind === 'KubeletConfiguration' && field === 'resolvConf');
  return hostResolvConf(host.files, { value: dig(settings.kubelet, 'resolvConf'), isChosen });
}

/** The cluster's document, then what is decided for each node, then the user's patches, then the node's socket. */
export async function nodeKubeletConfig(work: NodeWork): Promise<JsonObject> {
  const { host, settings } = work;
  const [cgroupDriver, resolvConf] = await Promise.all([nodeCgroupDriver(work), nodeResolvConf(work)]);
  const { resolvConf: _shared, ...shared } = clusterKubeletConfig(settings);
  const own = { ...shared, cgroupDriver, ...(resolvConf !== undefined && { resolvConf }) };
  const patched = await applyPatches<JsonObject>(host, settings.patchesDirectory, 'kubeletconfiguration', own);
  return usesInstanceConfig(settings.cluster)
    ? { ...patched, containerRuntimeEndpoint: settings.node.criSocket }
    : patched;
}

/** Whether anything changed that a running kubelet has read. */
export async function convergeKubeletFiles(work: NodeWork): Promise<boolean> {
  const { host, settings } = work;
  const [config, kubeletVersion] = await Promise.all([nodeKubeletConfig(work), installedKubeletVersion(host)]);
  const flags = kubeletFlagsFile(settings, { hostname: host.machine.hostname, kubeletVersion });
  await host.files.makeDirectory(paths.KUBELET_DIR, 0o700);
  // Without the directory the kubelet has nothing to watch, and finds a manifest only at its next scan.
  await host.files.makeDirectory(paths.MANIFESTS_DIR, 0o700);
  const instance = { containerRuntimeEndpoint: settings.node.criSocket };
  const changes = await Promise.all([
    convergeYaml(work, paths.KUBELET_CONFIG, config, MODE),
    convergeFile(work, { path: paths.KUBELET_FLAGS_ENV, content: flags, mode: MODE }),
    usesInstanceConfig(settings.cluster) && convergeYaml(work, paths.KUBELET_INSTANCE_CONFIG, instance, MODE),
  ]);
  return changes.includes(true);
}
