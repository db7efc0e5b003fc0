import { kubeletService } from '../../../templates/services/kubelet.ts';
import { warningFinding } from '../../model/finding.ts';
import { sameMeaning } from '../../model/json.ts';
import type { NodeContext } from '../../node/context.ts';
import { KUBELET } from '../../node/kubelet/service.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { ChangeRecord } from '../../state/journal.ts';
import { KUBELET_ENVIRONMENT } from '../../state/proxy-on-disk.ts';

export function hasNewProxy({ from, to }: Pick<ChangeRecord, 'from' | 'to'>): boolean {
  return from.proxyEnvironment !== undefined && !sameMeaning(from.proxyEnvironment, to.proxyEnvironment);
}

/** Updates the proxy variables in the kubelet's environment file, and nothing else in its service. */
export async function updateKubeletProxy(context: NodeContext): Promise<void> {
  const { host, init, settings, installed, report } = context;
  const variables = settings.proxyEnvironment ?? {};
  const present = await host.files.read(KUBELET_ENVIRONMENT);
  if (present === undefined) {
    const cause = "nodeboot did not install the kubelet's service, so its proxy variables were not changed.";
    const remedies = [{ kind: 'set-service-environment', service: KUBELET, variables } as const];
    return report(warningFinding('kubelet-proxy-unchanged', cause, { remedies }));
  }
  const others = present.split('\n').filter((line) => !/^((https?|no)_proxy=|# Written by|$)/i.test(line));
  const onlyEnvironment: InstalledFiles = {
    owns: (path) => installed.owns(path),
    uninstall: async () => false,
    install: async (path, content, mode) =>
      path === KUBELET_ENVIRONMENT
        ? installed.install(path, content + others.map((line) => `${line}\n`).join(''), mode)
        : { changed: false },
  };
  await init.install(kubeletService({ program: KUBELET, environment: variables }), onlyEnvironment);
}
