import { CriClient } from '../../cri/client.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import { isObject } from '../../model/json.ts';
import { KUBELET_CONFIG, KUBELET_FLAGS_ENV, manifestPath } from '../../model/paths.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { ownKubeletService, serviceArguments } from '../checks/kubelet-settings.ts';
import { KUBELET_OPERATOR_FILES, type DiagnosisContext } from '../components/context.ts';
import { readKubeletLog, type KubeletLog } from '../components/kubelet-log.ts';

/** For a node that is already set up, whose own files are now the place to correct a setting. */
export interface DoctorContext extends Context, DiagnosisContext {
  node: InstalledNode;
  /** Read once, for all areas. */
  log: KubeletLog;
}

/** A service of the operator's may give the kubelet other flags, and another file, than kubeadm's. */
async function withOwnService(
  host: Host,
  init: InitSystem,
  node: InstalledNode,
): Promise<{ node: InstalledNode; files: string[] }> {
  const subject = { host, init, finished: true };
  if (!(await ownKubeletService(subject)))
    return { node, files: [...KUBELET_OPERATOR_FILES, KUBELET_FLAGS_ENV, KUBELET_CONFIG] };
  const sources = await serviceArguments(subject);
  const kubeletArguments = parseArguments(sources.flatMap(({ words }) => words));
  const path = argumentValue(kubeletArguments, 'config') ?? KUBELET_CONFIG;
  const config = tryFromYaml(await host.files.tryRead(path));
  const files = [...new Set([...sources.map((source) => source.path), path])];
  return { node: { ...node, kubeletArguments, kubeletConfig: isObject(config) ? config : {} }, files };
}

export async function doctorContext(
  { host, progress, report, waiting }: Context,
  init: InitSystem,
  installed: InstalledNode,
): Promise<DoctorContext> {
  const { node, files } = await withOwnService(host, init, installed);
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
    settingsFiles: async (component) => (component === 'kubelet' ? files : [manifestPath(component)]),
  };
}

export const NEEDS_ADMIN = 'needs --kubeconfig with admin credentials';
