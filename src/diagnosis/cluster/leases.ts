// A component that renews its Lease can reach the API server, is authorized, and can write.
import type { Lease } from 'kubernetes-types/coordination/v1';
import { readContainerLog } from '../../cri/container-log.ts';
import { CriError } from '../../cri/error.ts';
import { CONTAINER_NAME_LABEL, type Container } from '../../cri/types.ts';
import { silentContext } from '../../host/context.ts';
import type { KubeClient } from '../../kube/client.ts';
import { connect } from '../../kube/connect.ts';
import { podArguments, readManifest } from '../../kube/manifest.ts';
import { collectionPath, objectPath, type Reference } from '../../kube/resources.ts';
import { argumentValue } from '../../model/arguments.ts';
import { describeDuration } from '../../model/duration.ts';
import { caught, Failure } from '../../model/failure.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { tryParseJson } from '../../model/json.ts';
import { kubeconfigPath, manifestPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { componentFinding } from '../components/component-finding.ts';
import { TITLES, type DiagnosisContext } from '../components/context.ts';
import { readKubeletLog } from '../components/kubelet-log.ts';
import { entriesSince, parseLog, textOf, type LogEntry } from '../logs/entries.ts';
import { lastError } from '../logs/exit-message.ts';
import { repeatRequest, type Caller } from './request.ts';

export type LeaseHolder = 'kubelet' | 'kube-controller-manager' | 'kube-scheduler';

const LEASES = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
/** Longer than each takes to renew, so that a Lease that is new, or written with another clock, is seen to advance. */
const RENEWAL_MS = { kubelet: 12_000, leader: 3000 };
/** A controller that has restarted first waits for its predecessor's Lease to expire. */
const TAKEOVER_MS = 30_000;
const RECENT_MS = 60_000;

/** Undefined for a component that runs without a Lease. */
async function leaseOf(
  { host, nodeName }: DiagnosisContext,
  name: LeaseHolder,
): Promise<[Reference, kubeconfig: string] | undefined> {
  if (name === 'kubelet') return [{ ...LEASES, namespace: 'kube-node-lease', name: nodeName }, kubeconfigPath(name)];
  const flags = podArguments(await readManifest(host.files, name));
  const kubeconfig = argumentValue(flags, 'kubeconfig');
  if (kubeconfig === undefined || argumentValue(flags, 'leader-elect') === 'false') return undefined;
  const namespace = argumentValue(flags, 'leader-elect-resource-namespace') ?? 'kube-system';
  return [{ ...LEASES, namespace, name: argumentValue(flags, 'leader-elect-resource-name') ?? name }, kubeconfig];
}

/** Undefined while the Lease is being renewed, by this node's component or by the leader. */
export async function checkLease(
  context: DiagnosisContext,
  name: LeaseHolder,
  admin?: KubeClient,
): Promise<Finding | undefined> {
  const [reference, kubeconfig] = (await leaseOf(context, name)) ?? [];
  if (!reference || !kubeconfig) return undefined;
  const { host, caPath } = context;
  try {
    const caller = {
      host,
      api: await connect(silentContext(host), kubeconfig),
      kubeconfig,
      title: TITLES[name],
      caPath,
      admin,
    };
    const stale =
      name === 'kubelet' ? undefined : await staleCredential(context, name, kubeconfig).catch(caught(CriError));
    // A runtime that is down has its own finding.
    if (stale && !(stale instanceof CriError)) return stale;
    return await followLease(context, name, caller, reference);
  } catch (error) {
    if (error instanceof Failure) return error.findings[0];
    throw error;
  }
}

/** A controller reads its kubeconfig only as it starts, and `kubeadm certs renew` does not restart it. */
async function staleCredential(
  context: DiagnosisContext,
  name: Exclude<LeaseHolder, 'kubelet'>,
  kubeconfig: string,
): Promise<Finding | undefined> {
  const { files, clock } = context.host;
  const [container] = await context.cri.listContainers({ labels: { [CONTAINER_NAME_LABEL]: name } });
  const changedMs = (await files.stat(kubeconfig))?.modifiedMs ?? 0;
  if (container?.state !== 'running' || container.createdMs > changedMs) return undefined;
  const { source, entries } = await logOf(context, container);
  const refused = entriesSince(entries, clock.now() - RECENT_MS, clock.now()).findLast(({ lines }) =>
    /\bUnauthorized\b|provide credentials/.test(lines[0] ?? ''),
  );
  if (!refused) return undefined;
  const cause = `${TITLES[name]} still uses its old credential, which the API server refuses: it has not been restarted since ${kubeconfig} was changed.`;
  return errorFinding('api-refused', cause, {
    evidence: [{ source, lines: refused.lines }],
    remedies: [advice(`Restart it: move ${manifestPath(name)} out of its folder until it has stopped, and then back.`)],
  });
}

async function followLease(
  context: DiagnosisContext,
  name: LeaseHolder,
  caller: Caller,
  reference: Reference,
): Promise<Finding | undefined> {
  const { clock } = context.host;
  const path = objectPath(reference);
  const read = async (): Promise<{ lease?: Lease; problem?: Finding }> => {
    const { response, problem } = await repeatRequest(caller, { action: 'read its Lease', path });
    return { problem, lease: response?.status === 200 ? (tryParseJson(response.body) as Lease) : undefined };
  };
  const { lease, problem } = await read();
  const durationMs = (lease?.spec?.leaseDurationSeconds ?? 0) * 1000;
  const ageMs = clock.now() - Date.parse(lease?.spec?.renewTime ?? '');
  if (problem || ageMs < durationMs / 2) return problem;

  const object = lease ?? { ...LEASES, metadata: { name: reference.name } };
  const write = { method: lease ? 'PUT' : 'POST', object } as const;
  const written = await repeatRequest(caller, {
    action: 'renew its Lease',
    path: lease ? path : collectionPath(reference),
    write,
  });
  if (written.problem || ageMs < durationMs) return written.problem;
  const [container] =
    name === 'kubelet' ? [] : await context.cri.listContainers({ labels: { [CONTAINER_NAME_LABEL]: name } });
  if (container?.state === 'running' && clock.now() - container.createdMs < TAKEOVER_MS) return undefined;
  for (let waitedMs = 0; waitedMs < RENEWAL_MS[name === 'kubelet' ? name : 'leader']; waitedMs += 1000) {
    await clock.sleep(1000);
    if ((await read()).lease?.spec?.renewTime !== lease?.spec?.renewTime) return undefined;
  }

  const { source, entries } = name === 'kubelet' ? await readKubeletLog(context.init) : await logOf(context, container);
  const recent = entriesSince(entries, clock.now() - RECENT_MS, clock.now());
  const error = lastError(recent.filter(({ lines }) => /lease|lock|leader/i.test(lines[0] ?? '')));
  const since = lease ? `has not renewed its Lease for ${describeDuration(ageMs)}` : 'has no Lease';
  return componentFinding(context, {
    component: name,
    id: 'lease-not-renewed',
    what: `${since}, although the API server accepts its credential${error ? '. Its last error' : ''}`,
    errorText: error && textOf(error),
    evidence: error
      ? { source, lines: error.lines }
      : { source: path, lines: [`renewTime: ${lease?.spec?.renewTime ?? 'none'}`] },
    fallback:
      name === 'kubelet'
        ? [{ kind: 'restart-service', service: name }]
        : [advice('Check that it is running, and that etcd accepts writes.')],
    logPath: name === 'kubelet' || !source ? undefined : source,
  });
}

async function logOf(
  { host, cri }: DiagnosisContext,
  container: Container | undefined,
): Promise<{ source: string; entries: LogEntry[] }> {
  const source = (container && (await cri.containerStatus(container.id))?.logPath) ?? '';
  return { source, entries: parseLog(await readContainerLog(host, source, 64 << 10)) };
}
