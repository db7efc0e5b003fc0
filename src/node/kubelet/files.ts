import { inEarlierOrder } from '../../../templates/command-line.ts';
import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { kubeletFlagsFile } from '../../../templates/kubelet-flags.ts';
import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import { nodeCgroupDriver } from '../../diagnosis/checks/cgroup-driver.ts';
import { hostResolvConf } from '../../host/resolv-conf.ts';
import type { NodeSettings } from '../../model/config.ts';
import { dig, type JsonObject } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { usesInstanceConfig } from '../../model/releases.ts';
import { applyPatches } from '../../patches/apply.ts';
import { flagWords, withFlagWords } from '../../state/kubelet-flags-file.ts';
import type { NodeContext } from '../context.ts';
import { convergeFile, convergeYaml, keepsEarlierForm } from '../converge-file.ts';
import { noteGenerated } from '../generated.ts';

export const KUBELET_FILE_MODE = 0o644;

/** In rising precedence: the cluster's configuration, per-node values, the user's patches, the CRI socket. */
export async function nodeKubeletConfig(
  context: Pick<NodeContext, 'host' | 'settings' | 'origins'>,
  cgroupDriver: string,
): Promise<JsonObject> {
  const { host, settings, origins } = context;
  const isChosen = origins.some(({ kind, field }) => kind === 'KubeletConfiguration' && field === 'resolvConf');
  const resolvConf = await hostResolvConf(host.files, {
    value: dig(settings.kubelet, 'resolvConf'),
    isChosen,
    detected: settings.detected?.resolvConf,
  });
  const { resolvConf: _shared, ...shared } = clusterKubeletConfig(settings);
  const own = { ...shared, cgroupDriver, ...(resolvConf !== undefined && { resolvConf }) };
  const patched = await applyPatches<JsonObject>(host, settings.patchesDirectory, 'kubeletconfiguration', own);
  return usesInstanceConfig(settings.cluster)
    ? { ...patched, containerRuntimeEndpoint: settings.node.criSocket }
    : patched;
}

export function instanceConfig({ node }: NodeSettings): JsonObject {
  return { containerRuntimeEndpoint: node.criSocket };
}

/** kubeadm-flags.env as a document, so that it is recorded and merged like the others. */
export function flagsDocument(text: string): JsonObject {
  return { args: flagWords(text) ?? [] };
}

/** kubeadm-flags.env as older releases wrote it. */
function earlierFlagsFile(text: string): string {
  return withFlagWords(text, inEarlierOrder(flagWords(text) ?? []));
}

/** Returns whether any of the kubelet's files changed. */
export async function convergeKubeletFiles(context: NodeContext): Promise<boolean> {
  const { host, settings } = context;
  const [driver, kubeletVersion] = await Promise.all([nodeCgroupDriver(context), installedKubeletVersion(host)]);
  const config = await nodeKubeletConfig(context, driver);
  const wanted = kubeletFlagsFile(settings, { hostname: host.machine.hostname, kubeletVersion });
  const earlier = earlierFlagsFile(wanted);
  const isEarlier = (await host.files.read(paths.KUBELET_FLAGS_ENV)) === earlier;
  const flags =
    isEarlier && keepsEarlierForm(context, flagsDocument(earlier), flagsDocument(wanted)) ? earlier : wanted;
  await host.files.makeDirectory(paths.KUBELET_DIR, 0o700);
  // Without the directory the kubelet has nothing to watch, and finds a manifest only at its next scan.
  await host.files.makeDirectory(paths.MANIFESTS_DIR, 0o700);
  const instance = instanceConfig(settings);
  noteGenerated(context, paths.KUBELET_CONFIG, config);
  noteGenerated(context, paths.KUBELET_FLAGS_ENV, flagsDocument(flags));
  const changes = await Promise.all([
    convergeYaml(context, paths.KUBELET_CONFIG, config, KUBELET_FILE_MODE),
    convergeFile(context, { path: paths.KUBELET_FLAGS_ENV, content: flags, mode: KUBELET_FILE_MODE }),
    usesInstanceConfig(settings.cluster) &&
      convergeYaml(context, paths.KUBELET_INSTANCE_CONFIG, instance, KUBELET_FILE_MODE),
  ]);
  return changes.includes(true);
}
