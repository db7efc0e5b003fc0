import { kubeletService, runtimeServiceOf } from '../../../templates/services/kubelet.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { NodeContext } from '../context.ts';
import { mayReplace } from '../converge-file.ts';

export const KUBELET = 'kubelet';

/** Installs only what is missing. */
function withoutReplacing(context: NodeContext): InstalledFiles {
  const { host, installed } = context;
  return {
    owns: (path) => installed.owns(path),
    uninstall: async () => false,
    async install(path, content, mode) {
      const present = await host.files.read(path);
      const isKept = present !== undefined && (present === content || !mayReplace(context, path));
      return isKept ? { changed: false } : installed.install(path, content, mode);
    },
  };
}

async function isServiceComplete({ host, init, journal }: NodeContext): Promise<boolean> {
  const present = await Promise.all(journal.data.files.map(({ path }) => host.files.exists(path)));
  return !present.includes(false) && (await init.state(KUBELET)).status !== 'absent';
}

/** Installs the service, and returns whether a running kubelet must restart to pick it up. */
export async function installKubeletService(context: NodeContext, files = context.installed): Promise<boolean> {
  const { host, init, settings } = context;
  const service = kubeletService({
    program: (await host.processes.find(KUBELET)) ?? '/usr/bin/kubelet',
    environment: settings.proxyEnvironment ?? {},
    runtimeService: runtimeServiceOf(settings.node.criSocket),
  });
  const { changed, findings } = await init.install(service, files);
  findings.forEach(context.report);
  return changed;
}

export async function repairKubeletService(context: NodeContext): Promise<boolean> {
  return !(await isServiceComplete(context)) && installKubeletService(context, withoutReplacing(context));
}

export async function isKubeletActive({ init }: NodeContext): Promise<boolean> {
  const { status } = await init.state(KUBELET);
  return status !== 'absent' && status !== 'stopped';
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
