import { kubeletService, runtimeServiceOf } from '../../../templates/services/kubelet.ts';
import { servicePaths, SERVICES_DIR, SIGNATURE } from '../../../templates/services/paths.ts';
import { settingFiles } from '../../../templates/services/prepare.ts';
import { kubeletSwitch } from '../../diagnosis/checks/kubelet-settings.ts';
import { settingsToKeep } from '../../diagnosis/checks/settings-to-keep.ts';
import { isOurs, uninstall } from '../../init-systems/shared/definitions.ts';
import { infoFinding } from '../../model/finding.ts';
import { KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import type { ServiceState } from '../../model/service.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { NodeContext } from '../context.ts';
import { withoutReplacing } from '../converge-file.ts';

export const KUBELET = 'kubelet';

async function isServiceComplete({ host, init, journal }: NodeContext): Promise<boolean> {
  const present = await Promise.all(journal.data.files.map(({ path }) => host.files.exists(path)));
  return !present.includes(false) && (await init.state(KUBELET)).status !== 'absent';
}

function kubeletSources({ host, init, settings, origins }: NodeContext): Parameters<typeof settingsToKeep>[0] {
  const { node, localAPIEndpoint, patchesDirectory } = settings;
  // The kubelet's files may have been edited. The settings apply where there are none yet.
  return { host, init, origins, node, localAPIEndpoint, patchesDirectory, cluster: settings, finished: true };
}

/** `before` is the service's state before this run touched it. */
export async function installKubeletService(context: NodeContext, before?: ServiceState): Promise<void> {
  const { init, installed, journal } = context;
  if (journal.data.kubeletWasEnabled === undefined) {
    const { status, enabled } = before ?? (await init.state(KUBELET));
    const wasEnabled = enabled && status !== 'absent' && !installed.owns(servicePaths(KUBELET).prepare);
    await journal.record((data) => (data.kubeletWasEnabled = wasEnabled));
  }
  await defineService(context, installed);
  // `--fix` may have turned swap off for an earlier cluster.
  if ((await kubeletSwitch(kubeletSources(context), 'failSwapOn', 'fail-swap-on')) !== false) return;
  await uninstall(context.host, [settingFiles({ kind: 'disable-swap' }).script.path], context.installed);
}

/** Returns whether a running kubelet must restart to pick it up. */
async function defineService(context: NodeContext, files: InstalledFiles): Promise<boolean> {
  const { host, init, settings } = context;
  const service = kubeletService({
    program: (await host.processes.find(KUBELET)) ?? '/usr/bin/kubelet',
    environment: settings.proxyEnvironment ?? {},
    hostSettings: await settingsToKeep(kubeletSources(context)),
    runtimeService: runtimeServiceOf(settings.node.criSocket),
  });
  const { changed, findings } = await init.install(service, files);
  findings.forEach(context.report);
  await updateHostScripts(context);
  return changed;
}

/** Enabling works under every init. A dependency would also start a runtime that the operator has stopped. */
export async function enableRuntime({ init, settings, report }: NodeContext): Promise<void> {
  const service = runtimeServiceOf(settings.node.criSocket);
  const state = service === undefined ? undefined : await init.state(service);
  if (!service || state?.status !== 'running' || state.enabled) return;
  if (await init.enable(service)) report(infoFinding('host-fixed', `${service} now starts at boot.`));
}

/** The scripts that `--fix` or a printed fix of release 0.1.0 left have no conditions. An edited one is left alone. */
async function updateHostScripts({ host, init, installed }: NodeContext): Promise<void> {
  for (const setting of [{ kind: 'disable-swap' }, { kind: 'share-mounts' }] as const) {
    const { command, script } = settingFiles(setting);
    const text = await host.files.tryRead(script.path);
    if (text?.replace(SIGNATURE, '').trim() === command) await init.persist(setting, installed);
  }
}

/** A package may replace the definition with its own, as Void's does. nodeboot's files stay as they are, edited or not. */
export async function convergeKubeletService(context: NodeContext): Promise<void> {
  const { host, installed } = context;
  const { environment, prepare } = servicePaths(KUBELET);
  // A service from kubeadm's packages belongs to them.
  if (!installed.owns(prepare)) return;
  await defineService(context, {
    owns: (path) => installed.owns(path),
    uninstall: async () => false,
    async install(path, content, mode) {
      const present = await host.files.read(path);
      const isInUse = (text: string): boolean =>
        isOurs(text) || [KUBELET_FLAGS_ENV, SERVICES_DIR].some((needed) => text.includes(needed));
      // A file that is not there yet would override one of the operator's.
      const isKept = !installed.owns(path) || (present !== undefined && (path === environment || isInUse(present)));
      return isKept ? { changed: false } : installed.install(path, content, mode);
    },
  });
}

export async function repairKubeletService(context: NodeContext): Promise<boolean> {
  return !(await isServiceComplete(context)) && defineService(context, withoutReplacing(context));
}

export function isActive({ status }: ServiceState): boolean {
  return status !== 'absent' && status !== 'stopped';
}

export async function isKubeletActive({ init }: NodeContext): Promise<boolean> {
  return isActive(await init.state(KUBELET));
}

/**
 * Starts or restarts the kubelet, which also clears its back-offs and its pods'. Some init systems start a service when
 * it is enabled, so `wasActive` must be read before that.
 */
export async function restartKubelet(
  { init, watch }: NodeContext,
  { enable = false, wasActive = true } = {},
): Promise<void> {
  await watch({ fromNow: true });
  if (enable) await init.enable(KUBELET);
  await (wasActive ? init.restart(KUBELET) : init.start(KUBELET));
}

/** After `init.remove`, which disables whatever nodeboot has added to. */
export async function restoreEnabled({ init, journal }: Pick<NodeContext, 'init' | 'journal'>): Promise<boolean> {
  const { kubeletWasEnabled } = journal.data;
  const { status, enabled, unmanaged } = await init.state(KUBELET);
  if (kubeletWasEnabled === undefined || kubeletWasEnabled === enabled || status === 'absent' || unmanaged)
    return false;
  await (kubeletWasEnabled ? init.enable(KUBELET) : init.disable?.(KUBELET));
  return true;
}
