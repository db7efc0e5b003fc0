import { hasData } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { advice, command } from '../../model/remedy.ts';
import { forRepair, type Workflow } from '../../pipeline/phase.ts';
import { covers, plan } from '../../pipeline/plan.ts';
import { RECORDED_PHASES } from '../../state/journal.ts';
import { caFingerprint, caOnDisk } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import { initSystemToRecord } from './options.ts';
import type { Setup } from './setup.ts';

/** Refuses if the CA or etcd's data is missing, since recreating either would give a different cluster. */
async function refuseIfDataLost(host: Host, settings: NodeSettings, skipped: string[]): Promise<void> {
  if (!isControlPlane(settings)) return;
  const { certificatesDir, etcd } = settings.cluster;
  const restore = command('Or restore the cluster from a backup:', 'nodeboot', 'restore', 'FILE');
  if ((await caOnDisk(host, certificatesDir)) === undefined) {
    const cause = `The cluster's CA, ${certificatesDir}/ca.crt, is missing. A new one would lock out every node and user.`;
    const copy = advice('Copy it from another control plane; each kubeconfig contains it too.');
    throw refused('ca-lost', cause, { remedies: [copy, restore] });
  }
  const startedEtcd = !skipped.some((name) => RECORDED_PHASES.etcdStarted.some((path) => covers(name, path)));
  if (etcd.local && startedEtcd && !(await hasData(host.files, etcd.local.dataDir))) {
    throw refused('etcd-data-lost', `etcd's data is missing from ${etcd.local.dataDir}.`, {
      remedies: [advice('If it is on a volume, mount that again.'), restore],
    });
  }
}

/** Runs the phases that can create a missing file again. What the first run skipped stays skipped. */
export async function runRepair<C extends Context>(
  session: Session,
  workflow: Workflow<C>,
  { request, state, mode, selection, context }: Setup<C> & { mode: { kind: 'repair' } },
): Promise<void> {
  const { host } = session;
  const { journal } = state;
  const { settings, adopted } = mode;
  const initSystem = initSystemToRecord(host, state, request);
  const skippedBefore = journal.data.run?.skipPhases ?? [];
  await refuseIfDataLost(host, settings, skippedBefore);
  if (adopted) {
    const fingerprint = caFingerprint(await caOnDisk(host, settings.cluster.certificatesDir));
    await journal.record((data) =>
      Object.assign(data, { run: adopted, settings, caFingerprint: fingerprint, initSystem }),
    );
    session.say('Adopted this node as it is.');
  } else if (initSystem !== journal.data.initSystem) await journal.record((data) => (data.initSystem = initSystem));

  const others = plan(workflow).filter(({ step }) => !step.repair && !(step.isCheck && request.fix));
  const skipBecause = Object.fromEntries([
    ...skippedBefore.map((name) => [name, 'the first run skipped it'] as const),
    ...others.map(({ path }) => [path, 'the node is already set up'] as const),
  ]);
  session.offerResume();
  await session.run(forRepair(workflow), context, { ...selection, skipBecause });
}
