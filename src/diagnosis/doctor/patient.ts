import { CriClient } from '../../cri/client.ts';
import type { Host } from '../../host/host.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, manifestPath } from '../../model/paths.ts';
import type { InstalledNode } from '../../node/installed-node.ts';
import { KUBELET_OPERATOR_FILES, type Scene } from '../components/scene.ts';

/** A node that exists. Its own files are now the place to correct a setting. */
export interface Patient extends Scene {
  node: InstalledNode;
}

export function patientOf(host: Host, init: InitSystem, node: InstalledNode): Patient {
  return {
    host,
    init,
    node,
    nodeName: node.name,
    cri: new CriClient(host, node.criSocket),
    origins: [],
    settingsFiles: async (component) =>
      component === 'kubelet'
        ? [...KUBELET_OPERATOR_FILES, KUBELET_FLAGS_ENV, KUBELET_CONFIG]
        : [manifestPath(component)],
  };
}
