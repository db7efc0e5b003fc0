import { DEFAULT_BIND_PORT } from '../../config/defaults.ts';
import type { Context } from '../../host/context.ts';
import type { Files } from '../../host/files.ts';
import { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { joinHostPort, splitHostPort } from '../../model/addresses.ts';
import type { ClusterSettings } from '../../model/config.ts';
import { Failure, invalid, refused } from '../../model/failure.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { editKubeconfig } from '../../node/certificates/edit-kubeconfig.ts';
import { RETRY_MS } from '../../state/current-settings.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { MISSING_CONFIG } from '../open-node.ts';

export function serverUrl(address: string): string {
  const { host, port = DEFAULT_BIND_PORT } = splitHostPort(address.replace(/^https:\/\/|\/$/g, ''));
  const url = `https://${joinHostPort(host, port)}`;
  if (!host || !URL.canParse(url)) throw invalid('usage', `--api-server must be HOST[:PORT], not "${address}".`);
  return url;
}

/** Reads the stored settings with the kubelet's credentials, which also proves that `server` is the same cluster. */
export async function storedForWorker(
  context: Context,
  server?: string,
): Promise<{ api: KubeClient; stored: Omit<ClusterSettings, 'proxy'> }> {
  const api = await connect(context, kubeconfigPath('kubelet'), { server, timeoutMs: RETRY_MS, mustAnswer: true });
  const stored = await readStoredSettings(api).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    const moved = server ? [] : [advice('If the API server has moved, pass its new address with --api-server.')];
    const findings = error.findings.map((finding) => ({ ...finding, remedies: [...finding.remedies, ...moved] }));
    throw new Failure('refused', findings);
  });
  if (!stored) throw refused('cluster-config-missing', MISSING_CONFIG);
  return { api, stored };
}

export function pointKubeletAt(files: Files, server: string): Promise<boolean> {
  return editKubeconfig(files, kubeconfigPath('kubelet'), (_kubeconfig, cluster) => (cluster['server'] = server));
}
