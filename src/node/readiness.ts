// Readiness checks. Each probes once, and the caller polls it.
import type { Lease } from 'kubernetes-types/coordination/v1';
import type { Node } from 'kubernetes-types/core/v1';
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import type { Clock, Host } from '../host/host.ts';
import { ConnectionError, type HttpResponse } from '../host/network.ts';
import { LONG_WAIT_MS, type Pending } from '../host/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { podArguments, readManifest } from '../kube/manifest.ts';
import { nodeRef, objectPath, systemRef } from '../kube/resources.ts';
import { joinHostPort, scopeOf, splitHostPort } from '../model/addresses.ts';
import { argumentValue } from '../model/arguments.ts';
import type { Argument } from '../model/config.ts';
import { digString, tryParseJson } from '../model/json.ts';
import { manifestPath } from '../model/paths.ts';
import type { NodeContext } from './context.ts';

export type Controller = 'kube-controller-manager' | 'kube-scheduler';
type Readiness = Promise<true | Pending>;

const DEFAULT_PORTS: Record<Controller, number> = { 'kube-controller-manager': 10257, 'kube-scheduler': 10259 };
const PROBE_TIMEOUT_MS = 3000;

async function responseOf(request: Promise<HttpResponse>): Promise<HttpResponse | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof ConnectionError) return undefined;
    throw error;
  }
}

function checksIn(body: string, mark: '+' | '-'): string[] {
  return body.split('\n').flatMap((line) => (line.startsWith(`[${mark}]`) ? line.slice(3).split(' ', 1) : []));
}

export async function apiServerIsReady(api: KubeClient): Readiness {
  const answer = await responseOf(api.raw('/readyz', { timeoutMs: PROBE_TIMEOUT_MS }));
  if (answer?.status === 200) return true;
  const [check] = checksIn(answer?.body ?? '', '-');
  return { progress: check && `it is not ready until ${check} passes` };
}

/** Creating the default roles is a new API server's last start-up step, and takes about as long as starting a pod. */
async function apiServerIsNearlyReady(api: KubeClient): Readiness {
  const firstRole = objectPath({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    name: 'cluster-admin',
  });
  const answer = await responseOf(api.raw(firstRole, { timeoutMs: PROBE_TIMEOUT_MS }));
  if (!answer) return {};
  return answer.status === 200 || apiServerIsReady(api);
}

/**
 * Checks whether the controllers may start. On a slow host they wait until the API server is fully ready: they would
 * compete with it for CPU, and it exits if creating its roles takes too long.
 */
export function readyForControllers(clock: Clock): (api: KubeClient) => Readiness {
  const slowFrom = clock.elapsed() + LONG_WAIT_MS;
  return (api) => (clock.elapsed() < slowFrom ? apiServerIsNearlyReady(api) : apiServerIsReady(api));
}

/** Cached, since parsing a manifest on each poll would take CPU from the components that are starting. */
const flagsByManifest = new Map<string, Argument[]>();

/** Read from the manifest, so that extra arguments and patches are included. */
async function flagsOf(host: Host, name: Controller): Promise<(flag: string) => string | undefined> {
  const text = (await host.files.read(manifestPath(name))) ?? '';
  const flags = flagsByManifest.get(text) ?? podArguments(await readManifest(host.files, name));
  flagsByManifest.set(text, flags);
  return (flag) => argumentValue(flags, flag);
}

async function probeComponent(host: Host, name: Controller, path: string): Promise<HttpResponse | undefined> {
  const flag = await flagsOf(host, name);
  const bound = flag('bind-address') ?? '0.0.0.0';
  const address = scopeOf(bound) === 'unspecified' ? '127.0.0.1' : bound;
  const url = `https://${joinHostPort(address, Number(flag('secure-port') ?? DEFAULT_PORTS[name]))}${path}`;
  // Both components use self-signed serving certificates.
  return responseOf(host.network.request({ url, tls: { insecure: true }, direct: true, timeoutMs: PROBE_TIMEOUT_MS }));
}

/** `elsewhere` means that another control plane holds the lease. */
async function leadership(host: Host, api: KubeClient, name: Controller): Promise<'here' | 'elsewhere' | 'nobody'> {
  const flag = await flagsOf(host, name);
  if (flag('leader-elect') === 'false') return 'here';
  const lease = await api.get<Lease>({
    ...systemRef('Lease', flag('leader-elect-resource-name') ?? name, 'coordination.k8s.io/v1'),
    namespace: flag('leader-elect-resource-namespace') ?? 'kube-system',
  });
  const holder = lease?.spec?.holderIdentity;
  if (!holder) return 'nobody';
  return holder.startsWith(`${host.machine.hostname}_`) ? 'here' : 'elsewhere';
}

/**
 * /healthz passes long before the controllers run, and a bad controller setting can still make it exit. So this waits
 * for the controllers' own health checks, and for the default ServiceAccount, which the first pod needs.
 */
export async function controllerManagerIsReady(host: Host, api: KubeClient): Readiness {
  const answer = await probeComponent(host, 'kube-controller-manager', '/healthz?verbose');
  if (answer?.status !== 200) return {};
  const controllers = checksIn(answer.body, '+').filter((check) => check.endsWith('-controller'));
  if (controllers.length === 0) {
    const leader = await leadership(host, api, 'kube-controller-manager');
    if (leader === 'elsewhere') return true;
    return {
      progress:
        leader === 'here'
          ? 'it is acquiring its leader Lease, or starting its controllers'
          : 'it is not yet the leader',
    };
  }
  if (!controllers.includes('serviceaccount-controller')) return true;
  const account = await api.get({ apiVersion: 'v1', kind: 'ServiceAccount', namespace: 'default', name: 'default' });
  return account !== undefined || { progress: 'its controllers are filling their caches' };
}

export async function schedulerIsReady(host: Host, api: KubeClient): Readiness {
  if ((await probeComponent(host, 'kube-scheduler', '/readyz'))?.status !== 200) return {};
  return (await leadership(host, api, 'kube-scheduler')) !== 'nobody' || { progress: 'it is not yet the leader' };
}

/** A Node object left from an earlier join of this host does not count until the kubelet has updated its status. */
export async function nodeIsRegistered(api: KubeClient, name: string): Readiness {
  const { status } = readyCondition(await api.get<Node>(nodeRef(name)));
  return status === 'True' || status === 'False' || {};
}

export async function kubeProxyIsSyncing({ host, settings }: NodeContext): Promise<boolean> {
  const { host: bound, port = 10256 } = splitHostPort(digString(settings.proxy, 'healthzBindAddress') || '0.0.0.0');
  const url = `http://${joinHostPort(['0.0.0.0', '::'].includes(bound) ? '127.0.0.1' : bound, port)}/livez`;
  const answer = await responseOf(host.network.request({ url, direct: true, timeoutMs: 1000 }));
  // Go's zero time until it begins to write rules.
  return /^[1-9]/.test(digString(tryParseJson(answer?.body ?? ''), 'lastUpdated') ?? '');
}
