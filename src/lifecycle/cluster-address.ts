// What within the cluster names the API's address, or holds kube-proxy's settings.
import type { ConfigMap, Pod } from 'kubernetes-types/core/v1';
import { generatedMark } from '../../templates/component-config.ts';
import { kubeProxyConfig } from '../../templates/kube-proxy.ts';
import type { KubeClient } from '../kube/client.ts';
import { publishClusterInfo } from '../kube/cluster-info.ts';
import { systemRef } from '../kube/resources.ts';
import { listTokens } from '../kube/tokens.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import type { ControlPlaneSettings } from '../model/config.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import { caOnDisk } from '../node/set-up/stock.ts';
import { SYSTEM_PODS } from './addons.ts';
import type { ChangeWork } from './context.ts';

type Work = ChangeWork<ControlPlaneSettings>;

const CONFIG_MAP = systemRef('ConfigMap', 'kube-proxy');
const DAEMON_SET = systemRef('DaemonSet', 'kube-proxy', 'apps/v1');
/** On the pods' template, so that they are replaced when the ConfigMap changes, and only once. */
const CHECKSUM_ANNOTATION = 'nodeboot/config-checksum';

export async function readProxyConfig(api: KubeClient): Promise<JsonObject | undefined> {
  const document = tryFromYaml((await api.get<ConfigMap>(CONFIG_MAP))?.data?.['config.conf']);
  return isObject(document) ? document : undefined;
}

export async function publishAddress({ host, settings, api: connect }: Work): Promise<boolean> {
  const api = await connect();
  const ca = (await caOnDisk(host, settings.cluster.certificatesDir)) ?? '';
  return publishClusterInfo(api, { server: clusterApiUrl(settings), ca }, await listTokens(api));
}

/** Deletes this node's pods of one application, but for those that began after the change did. */
export async function replaceOwnPods({ settings, change, api: connect }: Work, application: string): Promise<boolean> {
  const api = await connect();
  const selectors = { labelSelector: `k8s-app=${application}`, fieldSelector: `spec.nodeName=${settings.node.name}` };
  const old = (await api.list<Pod>(SYSTEM_PODS, selectors)).filter(
    ({ metadata }) => Date.parse(metadata?.creationTimestamp ?? '') < Date.parse(change.startedAt),
  );
  await Promise.all(old.map(({ metadata }) => api.delete({ ...SYSTEM_PODS, name: metadata?.name ?? '' })));
  return old.length > 0;
}

/** Points kube-proxy at the API's address, stores its settings if `withSettings`, and has its pods replaced. */
export async function updateKubeProxy(work: Work, { withSettings }: { withSettings: boolean }): Promise<boolean> {
  const api = await work.api();
  const present = await api.get<ConfigMap>(CONFIG_MAP);
  const kubeconfig = present?.data?.['kubeconfig.conf'];
  if (!present || kubeconfig === undefined || !(await api.get(DAEMON_SET))) return false;
  const data = {
    ...present.data,
    'kubeconfig.conf': kubeconfig.replace(/(\bserver: ).*/, `$1${clusterApiUrl(work.settings)}`),
    ...(withSettings && { 'config.conf': toYaml(kubeProxyConfig(work.settings)) }),
  };
  const changed = await api.ensure<ConfigMap>({ ...present, data });
  if (!changed && !work.resuming) return false;
  const annotations = { [CHECKSUM_ANNOTATION]: Object.values(generatedMark(data)).join() };
  await api.patch(DAEMON_SET, { spec: { template: { metadata: { annotations } } } });
  return true;
}
