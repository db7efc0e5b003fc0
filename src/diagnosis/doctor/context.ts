import { CriClient } from '../../cri/client.ts';
import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, manifestPath } from '../../model/paths.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { KUBELET_OPERATOR_FILES, type DiagnosisContext } from '../components/context.ts';
import { readKubeletLog, type KubeletLog } from '../components/kubelet-log.ts';

/** For a node that is already set up, whose own files are now the place to correct a setting. */
export interface DoctorContext extends Context, DiagnosisContext {
  node: InstalledNode;
  /** Read once, for all areas. */
  log: KubeletLog;
}

export async function doctorContext(
  { host, progress, report, waiting }: Context,
  init: InitSystem,
  node: InstalledNode,
): Promise<DoctorContext> {
  return {
    host,
    progress,
    report,
    waiting,
    init,
    node,
    log: await readKubeletLog(init),
    nodeName: node.name,
    caPath: `${node.certificatesDir}/ca.crt`,
    cri: new CriClient(host, node.criSocket),
    origins: [],
    settingsFiles: async (component) =>
      component === 'kubelet'
        ? [...KUBELET_OPERATOR_FILES, KUBELET_FLAGS_ENV, KUBELET_CONFIG]
        : [manifestPath(component)],
  };
}

export const NEEDS_ADMIN = 'needs --kubeconfig with admin credentials';
