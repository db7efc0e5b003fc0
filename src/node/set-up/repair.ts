import { hasData } from '../../etcd/local.ts';
import type { Host } from '../../host/host.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { advice, command } from '../../model/remedy.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { covers, plan } from '../../pipeline/plan.ts';
import type { NodeJournal, RunRecord } from '../../state/journal.ts';
import { caFingerprint, caOnDisk } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';

/** Making either anew would give another cluster under the old one's name. */
async function refuseLosses(host: Host, settings: NodeSettings, skipped: string[]): Promise<void> {
  if (!isControlPlane(settings)) return;
  const { certificatesDir, etcd } = settings.cluster;
  const restore = command('Or bring the cluster back from a backup:', 'nodeboot', 'restore', 'FILE');
  if ((await caOnDisk(host, certificatesDir)) === undefined) {
    throw refused(
      'ca-lost',
      `The cluster's CA, ${certificatesDir}/ca.crt, is missing. A new one would lock out every node and user.`,
      {
        remedies: [advice('Copy it from another control plane; each kubeconfig holds it too.'), restore],
      },
    );
  }
  const startedEtcd = !skipped.some((name) =>
    ['etcd/local', 'etcd-join', 'kubelet-start'].some((path) => covers(name, path)),
  );
  if (etcd.local && startedEtcd && !(await hasData(host.files, etcd.local.dataDir))) {
    throw refused('etcd-data-lost', `etcd's data is missing from ${etcd.local.dataDir}.`, {
      remedies: [advice('If it is on a volume, mount that again.'), restore],
    });
  }
}

export interface Repair<C> {
  workflow: Workflow<C>;
  context: C;
  journal: NodeJournal;
  settings: NodeSettings;
  /** The phases that only make this node's own files, or wait for it. */
  local: string[];
  skip: string[];
  adopted?: RunRecord;
  /** What `--init-system` gave, or the journal holds. */
  initSystem?: string;
}

/** Runs the phases that can make a missing file again. What the first run left out stays out. */
export async function runRepair<C>(session: Session, repair: Repair<C>): Promise<void> {
  const { host } = session;
  const { workflow, context, journal, settings, local, adopted, initSystem = journal.data.initSystem } = repair;
  const leftOut = journal.data.run?.skipPhases ?? [];
  await refuseLosses(host, settings, leftOut);
  if (adopted) {
    const fingerprint = caFingerprint(await caOnDisk(host, settings.cluster.certificatesDir));
    await journal.record((data) =>
      Object.assign(data, { run: adopted, settings, caFingerprint: fingerprint, initSystem }),
    );
    session.say('Adopted this node as it is.');
  } else if (initSystem !== journal.data.initSystem) await journal.record((data) => (data.initSystem = initSystem));
  const others = plan(workflow).filter(({ path }) => !local.some((name) => covers(name, path)));
  const needless = Object.fromEntries([
    ...leftOut.map((name) => [name, 'the first run left it out'] as const),
    ...others.map(({ path }) => [path, 'the node is finished'] as const),
  ]);
  session.offerResume();
  await session.run(workflow, context, { skip: repair.skip, needless });
}
