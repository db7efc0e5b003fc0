import type { Context } from '../host/context.ts';
import { Files } from '../host/files.ts';
import type { Host } from '../host/host.ts';
import { OverlayDisk } from '../host/preview/overlay-disk.ts';
import type { NodeSettings } from '../model/config.ts';
import { infoFinding } from '../model/finding.ts';
import { JOURNAL_FILE } from '../model/paths.ts';
import { Journal } from '../pipeline/journal.ts';
import { pinsOf } from '../pki/certificate.ts';
import { readInstalledNode, type InstalledNode } from './installed-node.ts';
import { forgetCluster, JOURNAL_FORMAT, openJournal, type JournalData, type NodeJournal } from './journal.ts';
import type { Session } from './session.ts';

/** `foreign` is a node, or part of one, that nodeboot has no record of. */
export type SetupStatus = 'clean' | 'unfinished' | 'finished' | 'foreign' | 'resetting';

export interface NodeState {
  status: SetupStatus;
  journal: NodeJournal;
  node?: InstalledNode;
}

/** A hash of the public key, so that it stays the same when the CA's certificate is renewed. */
export function caFingerprint(pem: string | undefined): string | undefined {
  return pinsOf(pem)[0];
}

export async function caOnDisk({ files }: Host, certificatesDir: string): Promise<string | undefined> {
  return files.read(`${certificatesDir}/ca.crt`);
}

/**
 * Whether the journal describes a cluster that is no longer on this host. The fingerprint is recorded before any node
 * file is written, so a node that exists without it came from elsewhere.
 */
function isStale({ data }: NodeJournal, node: InstalledNode | undefined, present: string[]): boolean {
  // Until a restore has written the files, there is nothing to compare the journal with.
  const isUnpacking = data.change?.command === 'restore' && !data.change.restored;
  if (!settingsIn(data) || data.reset || (isUnpacking && !node)) return false;
  if (data.caFingerprint === undefined) return present.length > 0 && node !== undefined;
  return present.length === 0 ? node === undefined : !present.includes(data.caFingerprint);
}

function settingsIn({ settings, run, change }: Readonly<JournalData>): NodeSettings | undefined {
  return settings ?? run?.requested ?? change?.to;
}

async function pinsOnDisk(host: Host, { data }: NodeJournal, node: InstalledNode | undefined): Promise<string[]> {
  const settings = settingsIn(data);
  if (!settings) return [];
  const recorded = await caOnDisk(host, settings.cluster.certificatesDir);
  return pinsOf(recorded ?? (node && (await caOnDisk(host, node.certificatesDir))));
}

function statusOf({ data: { run, reset } }: NodeJournal, node: InstalledNode | undefined): SetupStatus {
  if (reset) return 'resetting';
  if (run) return run.finishedAt ? 'finished' : 'unfinished';
  return node ? 'foreign' : 'clean';
}

/** This host's state, from its files and its journal. It changes nothing. */
export async function readNodeState({ host, report }: Context): Promise<NodeState> {
  const [journal, node] = await Promise.all([openJournal(host.files), readInstalledNode(host)]);
  const pins = await pinsOnDisk(host, journal, node);
  if (isStale(journal, node, pins)) {
    journal.note(forgetCluster);
    report(
      infoFinding(
        'journal-stale',
        `${JOURNAL_FILE} is stale: the cluster that it describes is no longer on this host.`,
      ),
    );
  } else if (pins.includes(journal.data.caFingerprint ?? '')) {
    // A rotation puts the new CA first, and ends by dropping the old one.
    journal.note((data) => (data.caFingerprint = pins[0]));
  }
  return { status: statusOf(journal, node), journal, node };
}

/** `readNodeState` for a command that will write, and so first takes the lock. */
export async function lockAndReadState(session: Session): Promise<NodeState> {
  if (session.host.machine.uid !== 0 && !session.host.isPreview) {
    // A non-root user can only write to their own directories, which needs no lock and no journal.
    return { status: 'clean', journal: new Journal(new Files(new OverlayDisk()), JOURNAL_FORMAT) };
  }
  await session.lock();
  return readNodeState(session);
}
