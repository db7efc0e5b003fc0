import type { LoadedInit } from '../../src/config/load-init.ts';
import { requireRoot } from '../../src/lifecycle/open-node.ts';
import type { RestoreInput } from '../../src/lifecycle/restore/input.ts';
import {
  confirmRestore,
  finishRestore,
  planRestore,
  withBackup,
  type RestoreOptions,
  type RestoreResult,
} from '../../src/lifecycle/restore/prepare.ts';
import { recover } from '../../src/lifecycle/restore/recover.ts';
import { transact, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { refuseUnfinishedReset } from '../../src/node/set-up/unfinished.ts';
import { extend } from '../../src/pipeline/phase.ts';
import { lockAndReadState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { certsPhase } from '../shared/certs.ts';
import { restoredEncryptionPhase } from '../shared/encryption.ts';
import { kubeconfigPhase } from '../shared/kubeconfig.ts';
import { kubeletCertificateStep, scheduleStep, unusedMaintenance } from '../shared/maintenance.ts';
import { markControlPlaneStep } from '../shared/mark-control-plane.ts';
import { bridgeStep } from '../shared/pod-network.ts';
import { updateClusterPhase } from '../shared/update-cluster.ts';
import { virtualAddressStep } from '../shared/virtual-address.ts';
import { waitControlPlanePhase } from '../shared/wait-control-plane.ts';
import { etcdDataPhase, preflightStep, retireStep, startKubeletStep, unpackStep } from './steps.ts';

export const restoreWorkflow: ChangeWorkflow<ControlPlaneContext<RestoreInput>> = {
  command: 'restore',
  phases: [
    preflightStep,
    unpackStep,
    certsPhase,
    kubeconfigPhase,
    etcdDataPhase,
    virtualAddressStep,
    startKubeletStep,
    extend(retireStep, { after: ['wait-control-plane/apiserver'] }),
    waitControlPlanePhase('unpack'),
    markControlPlaneStep,
    updateClusterPhase,
    bridgeStep,
    restoredEncryptionPhase,
    kubeletCertificateStep,
    scheduleStep,
  ],
  recover,
};

/** `source` is the archive's path, or its bytes from standard input. */
export async function runRestore(
  session: Session,
  source: string | AsyncIterable<Buffer>,
  loaded: LoadedInit,
  options: RestoreOptions,
): Promise<RestoreResult> {
  requireRoot(session);
  const state = await lockAndReadState(session);
  refuseUnfinishedReset(state);
  return withBackup(session.host, source, async (backup) => {
    const context = await planRestore(session, state, backup, loaded, options);
    const replaced = await confirmRestore(session, context);
    const omit = [
      ...(context.settings.nodeboot?.virtualAddress ? [] : ['virtual-address']),
      ...unusedMaintenance(context),
    ];
    await transact(session, restoreWorkflow, context, { omit });
    return finishRestore(context, replaced);
  });
}
