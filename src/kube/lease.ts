// The Lease that admits one disruptive change to the control plane at a time.
import type { Lease } from 'kubernetes-types/coordination/v1';
import type { Context } from '../host/context.ts';
import { poll, type Pending } from '../host/wait.ts';
import { Failure, refused } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { isMaintain, MAINTAIN_PATIENCE_MS } from '../model/lease-holder.ts';
import { once } from '../model/once.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { unlessStatus, type KubeClient } from './client.ts';
import { SYSTEM_NAMESPACE, systemRef } from './resources.ts';

const LEASE = systemRef('Lease', 'nodeboot', 'coordination.k8s.io/v1');
const COMMAND_ANNOTATION = 'nodeboot/command';
const DURATION_MS = 30_000;
const RENEW_MS = 5000;
/** A Lease that has expired by this host's clock is still watched for one renewal, since clocks may differ. */
const ONE_RENEWAL_MS = RENEW_MS + 3000;

export type LeaseApi = Pick<KubeClient, 'get' | 'create' | 'replace' | 'delete'>;

export interface Claim {
  /** Something else must keep two live runs from having the same identity, so a rerun takes its Lease at once. */
  holder: string;
  command: string;
  /** How long to wait for a holder that is alive. */
  patienceMs: number;
}

export interface HeldLease {
  /** Who has taken it since, if anyone has. */
  takenBy(this: void): string | undefined;
  /** Leaves it to expire. */
  stopRenewing(this: void): Promise<void>;
  release(this: void): Promise<void>;
}

function isOthers(lease: Lease | undefined, holder: string): lease is Lease {
  return !!lease?.spec?.holderIdentity && lease.spec.holderIdentity !== holder;
}

function describeHolder({ metadata, spec }: Lease): string {
  return `\`nodeboot ${metadata?.annotations?.[COMMAND_ANNOTATION] ?? ''}\` from ${spec?.holderIdentity}`;
}

/** False if someone else wrote it first. */
async function write({ host }: Context, api: LeaseApi, claim: Claim, present: Lease | undefined): Promise<boolean> {
  const { holder: holderIdentity, command } = claim;
  const renewTime = new Date(host.clock.now()).toISOString().replace('Z', '000Z');
  const lease: Lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: {
      name: LEASE.name,
      namespace: SYSTEM_NAMESPACE,
      resourceVersion: present?.metadata?.resourceVersion,
      annotations: { [COMMAND_ANNOTATION]: command },
    },
    spec: { holderIdentity, leaseDurationSeconds: DURATION_MS / 1000, renewTime },
  };
  return (await unlessStatus(409, present ? api.replace(lease) : api.create(lease))) !== undefined;
}

async function acquire(context: Context, api: LeaseApi, claim: Claim): Promise<void> {
  const { clock } = context.host;
  const startedAt = clock.elapsed();
  let seen: { renewTime?: string; at: number } | undefined;
  const until = async (): Promise<boolean | Pending> => {
    const read = await attemptRead(() => api.get<Lease>(LEASE));
    if (read.status === 'unreadable') {
      if (!seen) throw read.failure;
      // The holder's own change may have the API down, and then it cannot renew either.
      seen.at = clock.elapsed();
      if (seen.at - startedAt > claim.patienceMs + DURATION_MS) throw new Failure('refused', read.failure.findings);
      return {};
    }
    const lease = read.value;
    if (!isOthers(lease, claim.holder)) return write(context, api, claim, lease);
    const renewTime = lease.spec?.renewTime;
    const cause = `${describeHolder(lease)} is changing the cluster.`;
    const patienceMs = isMaintain(lease.spec?.holderIdentity) ? MAINTAIN_PATIENCE_MS : claim.patienceMs;
    if (seen && seen.renewTime !== renewTime && clock.elapsed() - startedAt >= patienceMs)
      throw refused('cluster-busy', cause, { remedies: [advice('Wait for it to finish.')] });
    if (!seen || seen.renewTime !== renewTime) seen = { renewTime, at: clock.elapsed() };
    const hasExpired = !(clock.now() - Date.parse(renewTime ?? '') < DURATION_MS);
    if (clock.elapsed() - seen.at > (hasExpired ? ONE_RENEWAL_MS : DURATION_MS))
      return write(context, api, claim, lease);
    return { reason: warningFinding('cluster-busy', cause) };
  };
  await poll(context, { what: "the cluster's Lease", timeoutMs: Infinity, intervalMs: 1000, until });
}

/** Waits out a holder that has died, and then renews the Lease in the background. */
export async function takeLease(context: Context, api: LeaseApi, claim: Claim): Promise<HeldLease> {
  await acquire(context, api, claim);
  let takenBy: string | undefined;
  let renewal: Promise<void> | undefined;
  const renew = async (): Promise<void> => {
    const lease = await api.get<Lease>(LEASE);
    if (isOthers(lease, claim.holder)) takenBy = describeHolder(lease);
    else await write(context, api, claim, lease);
  };
  // The change may have the API down for a while, and nobody else can take the Lease then.
  const ignore = (): void => {};
  const timer = setInterval(() => {
    renewal ??= renew()
      .catch(ignore)
      .finally(() => (renewal = undefined));
  }, RENEW_MS).unref();
  const stopRenewing = async (): Promise<void> => {
    clearInterval(timer);
    await renewal;
  };
  const remove = async (): Promise<void> => {
    if (!isOthers(await api.get<Lease>(LEASE), claim.holder)) await api.delete(LEASE);
  };
  return { takenBy: () => takenBy, stopRenewing, release: once(() => stopRenewing().then(remove).catch(ignore)) };
}
