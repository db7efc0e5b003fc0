import type { Pod } from 'kubernetes-types/core/v1';
import { awaitsCloudProvider } from '../diagnosis/cluster/nodes.ts';
import { connectionErrorAt, explainService, kubeProxyPod } from '../diagnosis/cluster/services.ts';
import { asWarning } from '../diagnosis/components/component-finding.ts';
import type { ClusterView } from '../diagnosis/workloads/cluster-view.ts';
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
import { kubeProxyHasRules } from './readiness.ts';

const ENDPOINT_TIMEOUT_MS = 500;
const POD_INTERVAL_MS = 500;
/** For a kube-proxy whose health port is unknown: it has written its rules by then, or exited. */
const STAYS_UP_MS = 3000;

/** Waits until the API server answers at its Service address. Returns the reason if that cannot be seen yet. */
export async function waitForServices(context: NodeContext, podTimeoutMs: number): Promise<string | undefined> {
  const { host, settings } = context;
  const { clock } = host;
  if (isControlPlane(settings) && settings.cluster.controlPlaneEndpoint) {
    const probe = await endpointProbe({ ...context, settings }, ENDPOINT_TIMEOUT_MS);
    if ((await probe()) !== true) return 'kube-proxy cannot reach the control-plane endpoint yet';
  }
  const view: ClusterView = { host, api: await context.api(), nodeName: settings.node.name, scope: 'node' };
  if (await awaitsCloudProvider(view)) return 'the cloud provider has not initialized the Node yet';
  const address = addressAt(settings.cluster.networking.serviceSubnet, 1);
  const startedMs = clock.elapsed();
  let seen: { pod?: Pod; atMs: number } | undefined;
  let hasHadPod = false;
  let whyNot: string | undefined;

  async function until(): Promise<boolean | Pending> {
    if (!seen || clock.elapsed() - seen.atMs >= POD_INTERVAL_MS) {
      const found = await kubeProxyPod(view);
      hasHadPod ||= found !== undefined;
      seen = { pod: await ifWorking(context, view, found, !seen), atMs: clock.elapsed() };
    }
    const { pod } = seen;
    const upMs = clock.now() - Date.parse(pod?.status?.containerStatuses?.[0]?.state?.running?.startedAt ?? '');
    if (upMs >= STAYS_UP_MS || (await kubeProxyHasRules(context))) {
      const error = await connectionErrorAt(host, address);
      // Preflight has warned of this. Pods' own packets are rewritten before they are routed, so they may still work.
      if (error?.code === 'ENETUNREACH') whyNot = 'this host has no route to the Service range';
      return !error || whyNot !== undefined || { reason: asWarning(await explainService(view, address, error, pod)) };
    }
    if (pod) return { progress: 'it is starting', reason: explainNotRunning(view, [pod]).map(asWarning)[0] };
    if (!hasHadPod && clock.elapsed() - startedMs > podTimeoutMs) whyNot = 'this node has no kube-proxy pod';
    return whyNot !== undefined;
  }
  await waitFor(context, { what: 'kube-proxy', timeoutMs: milliseconds(settings.timeouts.kubeletHealthCheck), until });
  return whyNot;
}

/** Throws if it keeps exiting. One that did so before this wait is replaced, since its settings may have been corrected. */
async function ifWorking(
  { host, resuming }: NodeContext,
  view: ClusterView,
  pod: Pod | undefined,
  isFirst: boolean,
): Promise<Pod | undefined> {
  if (!pod || !crashingContainer(pod, host.clock.now())) return pod;
  if (isFirst && resuming) {
    await view.api.delete(referenceTo({ ...pod, apiVersion: 'v1', kind: 'Pod' }));
    return undefined;
  }
  const findings = await explainCrashLoops(view, [pod]);
  throw new Failure(
    'failed',
    findings.map((finding) => ({ ...finding, severity: 'error' })),
  );
}
