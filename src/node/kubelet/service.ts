import { kubeletService, runtimeServiceOf } from '../../../templates/services/kubelet.ts';
import { warningFinding } from '../../model/finding.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { NodeWork } from '../context.ts';
import { mayReplace } from '../converge-file.ts';

export const KUBELET = 'kubelet';

/** On a finished node only what is missing is put back. */
function sparing(context: NodeWork): InstalledFiles {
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

async function isServiceWhole({ host, init, journal }: NodeWork): Promise<boolean> {
  const present = await Promise.all(journal.data.files.map(({ path }) => host.files.exists(path)));
  return !present.includes(false) && (await init.state(KUBELET)).status !== 'absent';
}

/** Defines the service, and tells whether a running kubelet must restart to follow. */
export async function convergeKubeletService(context: NodeWork): Promise<boolean> {
  const { host, init, settings, owner } = context;
  if (owner === 'operator' && (await isServiceWhole(context))) return false;
  const service = kubeletService({
    program: (await host.processes.find(KUBELET)) ?? '/usr/bin/kubelet',
    environment: settings.proxyEnvironment ?? {},
    runtimeService: runtimeServiceOf(settings.node.criSocket),
  });
  const { changed, findings } = await init.install(
    service,
    owner === 'operator' ? sparing(context) : context.installed,
  );
  findings.forEach(context.report);
  return changed;
}

/** A kubelet that is about already is restarted, which also ends its back-offs and those of its pods. */
export async function startKubeletAfresh(
  { init, watch }: NodeWork,
  { wasActive }: { wasActive: boolean },
): Promise<void> {
  await watch();
  await init.enable(KUBELET);
  await (wasActive ? init.restart(KUBELET) : init.start(KUBELET));
}

export async function isKubeletActive({ init }: NodeWork): Promise<boolean> {
  const { status } = await init.state(KUBELET);
  return status !== 'absent' && status !== 'stopped';
}

export function reportStoppedKubelet({ report }: NodeWork): void {
  report(
    warningFinding('kubelet-not-running', 'The kubelet is not running, and was left so.', {
      remedies: [{ kind: 'enable-service', service: KUBELET }],
    }),
  );
}
