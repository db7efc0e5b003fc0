// Takes the control planes through the stages of the encryption. Their own `maintain` waits for this run's Lease.
import { encryptionUnfinished } from '../diagnosis/doctor/encryption.ts';
import { STAGES } from '../kube/keyring.ts';
import { Failure } from '../model/failure.ts';
import type { EncryptionProgress } from '../state/encryption.ts';
import type { ClusterContext } from './context.ts';
import { requireHealthy } from './health.ts';
import type { RemoteHost } from './remote-host.ts';

export interface Turn {
  host: RemoteHost;
  /** Whether it may begin a rotation. */
  begins: boolean;
}

const HEALTH_MS = 90_000;

export function isRotating({ status }: RemoteHost): boolean {
  return status?.unfinishedChange?.command === 'secrets rotate-key';
}

export async function takeTurn(context: ClusterContext, { host, begins }: Turn): Promise<EncryptionProgress> {
  const args = ['secrets', 'rotate-key', '--no-wait', begins ? '--yes' : '--resume', ...host.initSystemFlag];
  // Each stage is a phase that starts, if only to find that it is not its time.
  const progress = (text: string): void => (STAGES.some((name) => name === text) ? undefined : context.progress(text));
  const { stage, keys, waitingFor } = await host.nodeboot<EncryptionProgress>(args, {
    observer: { ...context, progress },
  });
  await requireHealthy(context, [host], { withinMs: HEALTH_MS });
  return { stage, keys, waitingFor };
}

/** Undefined once all is done. The holder of the virtual address goes last, so that the address moves less. */
export function nextTurn({ hosts }: ClusterContext, progress: EncryptionProgress): Turn | undefined {
  const { stage, waitingFor } = progress;
  const controlPlanes = hosts
    .filter((host) => host.isControlPlane && host.isNode)
    .toSorted(
      (one, other) => Number(!!one.status?.virtualAddress?.isHeld) - Number(!!other.status?.virtualAddress?.isHeld),
    );
  const host = controlPlanes.find(isRotating) ?? controlPlanes.find(({ name }) => waitingFor.includes(name));
  if (host) return { host, begins: false };
  if (stage === 'done') return undefined;
  if (controlPlanes[0] && waitingFor.length === 0) return { host: controlPlanes[0], begins: false };
  throw new Failure('failed', [{ ...encryptionUnfinished(progress), severity: 'error' }]);
}
