// Updates the cluster objects that contain the API server's address or kube-proxy's settings.
import type { ConfigMap, Pod } from 'kubernetes-types/core/v1';
import { generatedMark } from '../../templates/component-config.ts';
import { kubeProxyConfig } from '../../templates/kube-proxy.ts';
import { waitFor } from '../host/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { publishClusterInfo } from '../kube/cluster-info.ts';
import { SYSTEM_PODS, systemRef } from '../kube/resources.ts';
import { listTokens } from '../kube/tokens.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import { isControlPlane, type NodeSettings } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { toJson } from '../model/json.ts';
import type { ControlPlaneContext } from '../node/context.ts';
import { kubeProxyIsSyncing } from '../node/readiness.ts';
import { caOnDisk } from '../state/node-state.ts';
import type { ChangeInput } from './input.ts';
import { recordGenerated } from './plan/apply.ts';
import { refuseConflicts } from './plan/report.ts';
import { mergeObject, type PlannedFile, type Target } from './plan/target.ts';
import { isUnsetInProxy } from './plan/unset.ts';
import { asYamlFile, parseFile } from './plan/yaml-file.ts';

const CONFIG_MAP = systemRef('ConfigMap', 'kube-proxy');
export const PROXY_CONFIG = 'ConfigMap/kube-proxy';
const DAEMON_SET = systemRef('DaemonSet', 'kube-proxy', 'apps/v1');
/** Set on the pod template, so that the pods are replaced exactly once when the ConfigMap changes. */
const CHECKSUM_ANNOTATION = 'nodeboot/config-checksum';

/**
 * Merges a new KubeProxyConfiguration into the stored one. If the previous configuration is unknown, every non-default
 * value counts as a manual edit. Undefined if kube-proxy is not installed.
 */
export async function planProxyConfig(
  api: KubeClient,
  from: NodeSettings,
  { to, pending, discardEdits }: Target,
): Promise<PlannedFile | undefined> {
  const text = (await api.get<ConfigMap>(CONFIG_MAP))?.data?.['config.conf'];
  const current = parseFile({ discardEdits }, PROXY_CONFIG, text);
  if (text === undefined || !isControlPlane(to)) return undefined;
  const [base, next] = [toJson(kubeProxyConfig({ ...to, ...from })), toJson(kubeProxyConfig(to))];
  const versions = { base, otherBases: [pending[PROXY_CONFIG] ?? base], current, next, preferNext: discardEdits };
  return asYamlFile(mergeObject(PROXY_CONFIG, versions, isUnsetInProxy), text);
}

/** Whether the URL at which nodes and users reach the API server changes. */
export function hasNewUrl({ input, settings }: ControlPlaneContext<ChangeInput>): boolean {
  const { from } = input.change;
  return isControlPlane(from) && clusterApiUrl(from) !== clusterApiUrl(settings);
}

export async function publishAddress(context: ControlPlaneContext<ChangeInput>): Promise<boolean> {
  const { host, settings } = context;
  const api = await context.api();
  const ca = (await caOnDisk(host, settings.cluster.certificatesDir)) ?? '';
  return publishClusterInfo(api, { server: clusterApiUrl(settings), ca }, await listTokens(api));
}

function localPods(api: KubeClient, { node }: NodeSettings, application: string): Promise<Pod[]> {
  return api.list<Pod>(SYSTEM_PODS, {
    labelSelector: `k8s-app=${application}`,
    fieldSelector: `spec.nodeName=${node.name}`,
  });
}

/** Deletes this node's pods of one application, except those created after the change began. */
export async function deleteLocalPods(
  context: ControlPlaneContext<ChangeInput>,
  application: string,
): Promise<boolean> {
  const api = await context.api();
  const old = (await localPods(api, context.settings, application)).filter(
    ({ metadata }) => Date.parse(metadata?.creationTimestamp ?? '') < Date.parse(context.input.change.startedAt),
  );
  await Promise.all(old.map(({ metadata }) => api.delete({ ...SYSTEM_PODS, name: metadata?.name ?? '' })));
  return old.length > 0;
}

/** Stores the API server's address and any new settings in kube-proxy's ConfigMap, and starts a rollout. */
async function storeProxyConfig(context: ControlPlaneContext<ChangeInput>, config?: string): Promise<boolean> {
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

async function waitForLocalKubeProxy(context: ControlPlaneContext<ChangeInput>): Promise<void> {
  const { settings } = context;
  const api = await context.api();
  const startedMs = Date.parse(context.input.change.startedAt);
  const isNew = ({ metadata, status }: Pod): boolean =>
    status?.phase === 'Running' && Date.parse(metadata?.creationTimestamp ?? '') >= startedMs - 1000;
  await waitFor(context, {
    what: "this node's kube-proxy",
    timeoutMs: milliseconds(settings.timeouts.controlPlaneComponentHealthCheck),
    intervalMs: 250,
    until: async () => (await localPods(api, settings, 'kube-proxy')).some(isNew) && kubeProxyIsSyncing(context),
  });
}

/** Restarts kube-proxy if its settings or the API server's URL changed, and returns whether it did. */
export async function updateKubeProxy(context: ControlPlaneContext<ChangeInput>): Promise<boolean> {
  const { settings } = context;
  const { plan, change } = context.input;
  const planned =
    change.given?.proxy && plan ? await planProxyConfig(await context.api(), change.from, plan.target) : undefined;
  if (planned) refuseConflicts([planned]);
  if (planned?.content) await recordGenerated(context, [planned]);
  const isDue = change.generated?.[PROXY_CONFIG] !== undefined || hasNewUrl(context);
  if (!isDue || !(await storeProxyConfig(context, planned?.content))) return false;
  // The rollout may be blocked by a node that cannot reach the API server yet.
  await deleteLocalPods(context, 'kube-proxy');
  await waitForLocalKubeProxy({ ...context, settings: { ...settings, proxy: planned?.result ?? settings.proxy } });
  return true;
}
