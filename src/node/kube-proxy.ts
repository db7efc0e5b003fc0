import type { Pod } from 'kubernetes-types/core/v1';
import { explainNoKubeProxy } from '../diagnosis/cluster/kube-proxy.ts';
import { awaitsCloudProvider } from '../diagnosis/cluster/nodes.ts';
import { connectionErrorAt, explainService, kubeProxyPod, lacksRoute } from '../diagnosis/cluster/services.ts';
import { asWarning } from '../diagnosis/components/component-finding.ts';
import { clusterView, type ClusterView } from '../diagnosis/workloads/cluster-view.ts';
import { crashingContainer, explainCrashLoops } from '../diagnosis/workloads/containers.ts';
import { explainNotRunning } from '../diagnosis/workloads/not-running.ts';
import { waitFor, type Pending } from '../host/wait.ts';
import { referenceTo } from '../kube/resources.ts';
import { addressAt } from '../model/addresses.ts';
import { isControlPlane } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { Failure } from '../model/failure.ts';
import type { NodeContext } from './context.ts';
import { endpointProbe } from './endpoint.ts';
import { kubeProxyIsSyncing } from './readiness.ts';

const ENDPOINT_TIMEOUT_MS = 500;
const POD_INTERVAL_MS = 500;
/** kube-proxy reports an update as it begins to write its first rules, and a connection from before those hangs. */
const FIRST_SYNC_MS = 1000;
const EARLY_TIMEOUT_MS = 200;
/** For a kube-proxy whose health port is unknown: it has written its rules by then, or exited. */
const STAYS_UP_MS = 3000;
/** A healthy one runs by then, so that looking for a cause costs it no time. */
const EXPLAIN_AFTER_MS = 2000;
/** A new API server's policies and quotas have their data by then. */
const ADMISSION_MS = 8000;

/** Waits until the API server answers at its Service address. Returns the reason if that cannot be seen yet. */
export async function waitForServices(context: NodeContext, podTimeoutMs: number): Promise<string | undefined> {
  const { host, settings } = context;
  const { clock } = host;
  if (isControlPlane(settings) && settings.cluster.controlPlaneEndpoint) {
    const probe = await endpointProbe({ ...context, settings }, ENDPOINT_TIMEOUT_MS);
    if ((await probe()) !== true) return 'kube-proxy cannot reach the control-plane endpoint yet';
  }
  const [api, watch] = await Promise.all([context.api(), context.watch()]);
  const scope = isControlPlane(settings) ? 'cluster' : 'node';
  const view = clusterView({ host, api, nodeName: settings.node.name, scope }, watch.kubeletLog);
  if (await awaitsCloudProvider(view)) return 'the cloud provider has not initialized the Node yet';
  const address = addressAt(settings.cluster.networking.serviceSubnet, 1);
  // Preflight was told to ignore this. Pods' own packets are rewritten before they are routed, so they may still work.
  if (await lacksRoute(host, address)) return 'this host has no route to the Service range';
  // kube-proxy reads its settings once, and this run may have corrected them.
  const earlier = context.resuming ? await kubeProxyPod(view) : undefined;
  if (earlier) await view.api.delete(referenceTo({ ...earlier, apiVersion: 'v1', kind: 'Pod' }));
  const startedMs = clock.elapsed();
  let seen: { pod?: Pod; atMs: number } | undefined;
  let hasHadPod = earlier !== undefined;
  let servingMs: number | undefined;
  let whyNot: string | undefined;

  async function until(): Promise<boolean | Pending> {
    if (!seen || clock.elapsed() - seen.atMs >= POD_INTERVAL_MS)
      seen = { pod: await workingPod(view), atMs: clock.elapsed() };
    const { pod } = seen;
    if (!pod && hasHadPod) return { progress: 'its pod is being replaced' };
    hasHadPod = pod !== undefined;
    const upMs = clock.now() - Date.parse(pod?.status?.containerStatuses?.[0]?.state?.running?.startedAt ?? '');
    if (upMs >= STAYS_UP_MS || (await kubeProxyIsSyncing(context))) {
      const isEarly = clock.elapsed() - (servingMs ??= clock.elapsed()) < FIRST_SYNC_MS;
      const error = await connectionErrorAt(host, address, 443, isEarly ? EARLY_TIMEOUT_MS : undefined);
      return !error || { reason: asWarning(await explainService(view, address, error, pod)) };
    }
    const waitedMs = clock.elapsed() - startedMs;
    if (waitedMs < EXPLAIN_AFTER_MS) return { progress: 'it is starting' };
    const reason = pod ? (await explainNotRunning(view, [pod]))[0] : await explainNoKubeProxy(view, settings);
    if (!pod && waitedMs > podTimeoutMs && !reason) whyNot = 'this node has no kube-proxy pod';
    if (reason?.id === 'admission-denied' && waitedMs > ADMISSION_MS) throw new Failure('failed', [reason]);
    if (whyNot === undefined) await clock.sleep(POD_INTERVAL_MS);
    return whyNot !== undefined || { progress: 'it is starting', reason: reason && asWarning(reason) };
  }
  const timeoutMs = milliseconds(settings.timeouts.kubeletHealthCheck);
  await waitFor(context, { what: 'kube-proxy', timeoutMs, until, watch: watch.over([]) });
  return whyNot;
}

/** Throws if it keeps exiting. */
async function workingPod(view: ClusterView): Promise<Pod | undefined> {
  const pod = await kubeProxyPod(view);
  if (!pod || !crashingContainer(pod, view.host.clock.now())) return pod;
  const findings = await explainCrashLoops(view, [pod]);
  throw new Failure(
    'failed',
    findings.map((finding) => ({ ...finding, severity: 'error' })),
  );
}
