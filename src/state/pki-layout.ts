import { readStoredCluster } from '../config/stored.ts';
import type { Context } from '../host/context.ts';
import { connect } from '../kube/connect.ts';
import { systemRef } from '../kube/resources.ts';
import type { ClusterConfiguration } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import { digString } from '../model/json.ts';
import { DEFAULT_CERTIFICATES_DIR } from '../model/paths.ts';
import { readInstalledNode } from './installed-node.ts';

/** Where a node's certificates are, and whether etcd's are among them. */
export type PkiLayout = Pick<ClusterConfiguration, 'certificatesDir' | 'etcd'>;

/** From the node's own files, so that it works when every certificate has expired and the API is down. */
export async function installedLayout({ host }: Context): Promise<PkiLayout> {
  const node = await readInstalledNode(host);
  const isExternal = node?.manifests['kube-apiserver'] !== undefined && node.manifests.etcd === undefined;
  return {
    certificatesDir: node?.certificatesDir ?? DEFAULT_CERTIFICATES_DIR,
    etcd: isExternal ? { external: { endpoints: [] } } : {},
  };
}

/** From the cluster's stored configuration. If that cannot be read, it warns and uses the node's files. */
export async function storedLayout(context: Context, kubeconfig: string): Promise<PkiLayout> {
  const api = await connect(context, kubeconfig, { timeoutMs: 0 });
  try {
    const text = digString(await api.get(systemRef('ConfigMap', 'kubeadm-config')), 'data', 'ClusterConfiguration');
    if (text) return readStoredCluster(text);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    for (const finding of error.findings) context.report({ ...finding, severity: 'warning' });
  }
  return installedLayout(context);
}
