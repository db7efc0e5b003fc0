import { kubeProxyConfig } from '../../../templates/kube-proxy.ts';
import { clusterKubeletConfig } from '../../../templates/kubelet-config.ts';
import { completeCluster } from '../../config/cluster-defaults.ts';
import { DEFAULT_BIND_PORT } from '../../config/defaults.ts';
import { withImpliedSettings } from '../../config/implied.ts';
import { withVirtualEndpoint } from '../../config/nodeboot.ts';
import { clusterDocument } from '../../config/stored.ts';
import type { NodebootConfiguration } from '../../model/config.ts';
import { sameMeaning, toJson } from '../../model/json.ts';
import { attemptRead } from '../../model/read.ts';
import { readStored } from '../cluster.ts';
import { clusterOf, type ApplyContext } from './context.ts';

/** Whether the cluster stores exactly the file's documents with their defaults. If not, only a dry run can tell more. */
export async function storesFile(context: ApplyContext): Promise<boolean> {
  const { clusterWide: given, version, storedNodeboot } = context;
  const { kubectl, stored } = clusterOf(context);
  const nodeboot = (given.NodebootConfiguration ?? storedNodeboot) as NodebootConfiguration | undefined;
  const localAPIEndpoint = { advertiseAddress: kubectl.host.status?.addresses[0] ?? '', bindPort: DEFAULT_BIND_PORT };
  const fromFile = {
    cluster: completeCluster(given.ClusterConfiguration ?? stored, version),
    kubelet: toJson(given.KubeletConfiguration ?? {}),
    proxy: toJson(given.KubeProxyConfiguration ?? {}),
    nodeboot,
    localAPIEndpoint,
  };
  const { value: wanted } = await attemptRead(async () =>
    withImpliedSettings(withVirtualEndpoint(fromFile, localAPIEndpoint)),
  );
  if (!wanted || !sameMeaning(nodeboot ?? {}, storedNodeboot ?? {})) return false;
  if (!sameMeaning(clusterDocument(wanted.cluster), clusterDocument(completeCluster(stored, version)))) return false;

  const components = [
    ['KubeletConfiguration', clusterKubeletConfig(wanted)],
    ['KubeProxyConfiguration', kubeProxyConfig(wanted)],
  ] as const;
  const matches = components.map(
    async ([kind, { apiVersion: _version, kind: _kind, ...contents }]) =>
      !given[kind] || sameMeaning(contents, await readStored(kubectl, kind)),
  );
  return !(await Promise.all(matches)).includes(false);
}
