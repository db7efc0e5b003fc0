// What within the cluster names the API's address, or holds kube-proxy's settings.
import type { ConfigMap, Pod } from 'kubernetes-types/core/v1';
import { generatedMark } from '../../templates/component-config.ts';
import { kubeProxyConfig } from '../../templates/kube-proxy.ts';
import type { KubeClient } from '../kube/client.ts';
import { publishClusterInfo } from '../kube/cluster-info.ts';
import { SYSTEM_PODS, systemRef } from '../kube/resources.ts';
import { listTokens } from '../kube/tokens.ts';
import { changes } from '../merge/changes.ts';
import { mergeThreeWay } from '../merge/three-way.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { toJson, type JsonObject } from '../model/json.ts';
import type { ControlPlaneContext } from '../node/context.ts';
import { caOnDisk } from '../state/node-state.ts';
import type { ChangeInput } from './input.ts';
import type { PlannedFile, Target } from './plan/target.ts';
import { isUnsetInProxy } from './plan/unset.ts';
import { asYamlFile, parseFile } from './plan/yaml-file.ts';

const CONFIG_MAP = systemRef('ConfigMap', 'kube-proxy');
export const PROXY_CONFIG = 'ConfigMap/kube-proxy';
const DAEMON_SET = systemRef('DaemonSet', 'kube-proxy', 'apps/v1');
/** On the pods' template, so that they are replaced when the ConfigMap changes, and only once. */
const CHECKSUM_ANNOTATION = 'nodeboot/config-checksum';

/**
 * What a new KubeProxyConfiguration makes of the stored one, with its edits. Where the one that `from` had is not
 * known, all that is no default counts as an edit. Undefined without kube-proxy.
 */
export async function planProxyConfig(
  api: KubeClient,
  from: NodeSettings,
  { to, pending, discardEdits }: Target,
): Promise<PlannedFile | undefined> {
  const text = (await api.get<ConfigMap>(CONFIG_MAP))?.data?.['config.conf'];
  const current = parseFile({ discardEdits }, PROXY_CONFIG, text);
  if (text === undefined || !isControlPlane(to)) return undefined;
  const [base, next] = [{ ...to, ...from }, to].map((settings) => toJson(kubeProxyConfig(settings)));
  const versions = { base, otherBases: [pending[PROXY_CONFIG] ?? base], current: current ?? next, next };
  const { value, conflicts } = mergeThreeWay({ ...versions, overrule: discardEdits }, isUnsetInProxy);
  const merged = {
    name: PROXY_CONFIG,
    current,
    generated: next ?? {},
    result: value as JsonObject,
    edits: [],
    conflicts,
  };
  return asYamlFile({ ...merged, changes: changes(current, value, isUnsetInProxy) }, text);
}

export async function publishAddress({
  host,
  settings,
  api: connect,
}: ControlPlaneContext<ChangeInput>): Promise<boolean> {
  const api = await connect();
  const ca = (await caOnDisk(host, settings.cluster.certificatesDir)) ?? '';
  return publishClusterInfo(api, { server: clusterApiUrl(settings), ca }, await listTokens(api));
}

/** Deletes this node's pods of one application, but for those that began after the change did. */
export async function replaceOwnPods(
  { settings, api: connect, input: { change } }: ControlPlaneContext<ChangeInput>,
  application: string,
): Promise<boolean> {
  const api = await connect();
  const selectors = { labelSelector: `k8s-app=${application}`, fieldSelector: `spec.nodeName=${settings.node.name}` };
  const old = (await api.list<Pod>(SYSTEM_PODS, selectors)).filter(
    ({ metadata }) => Date.parse(metadata?.creationTimestamp ?? '') < Date.parse(change.startedAt),
  );
  await Promise.all(old.map(({ metadata }) => api.delete({ ...SYSTEM_PODS, name: metadata?.name ?? '' })));
  return old.length > 0;
}

/** Points kube-proxy at the API's address, stores its settings if there are new ones, and has its pods replaced. */
export async function updateKubeProxy(context: ControlPlaneContext<ChangeInput>, config?: string): Promise<boolean> {
  const api = await context.api();
  const present = await api.get<ConfigMap>(CONFIG_MAP);
  const kubeconfig = present?.data?.['kubeconfig.conf'];
  if (!present || kubeconfig === undefined || !(await api.get(DAEMON_SET))) return false;
  const data = {
    ...present.data,
    'kubeconfig.conf': kubeconfig.replace(/(\bserver: ).*/, `$1${clusterApiUrl(context.settings)}`),
    ...(config && { 'config.conf': config }),
  };
  const changed = await api.ensure<ConfigMap>({ ...present, data });
  if (!changed && !context.resuming) return false;
  const annotations = { [CHECKSUM_ANNOTATION]: Object.values(generatedMark(data)).join() };
  await api.patch(DAEMON_SET, { spec: { template: { metadata: { annotations } } } });
  return true;
}
