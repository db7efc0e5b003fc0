import {
  arePeersStopped,
  checkMemberRemoval,
  checkMemberStop,
  removeLocalMember,
  type RemovalOptions,
  type RemovalResult,
} from '../../etcd/leave.ts';
import type { Host } from '../../host/host.ts';
import { listProcesses } from '../../host/process-table.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { milliseconds } from '../../model/duration.ts';
import { Failure, type FailureKind } from '../../model/failure.ts';
import { errorFinding, warningFinding } from '../../model/finding.ts';
import {
  BACKUPS_DIR,
  DEFAULT_CERTIFICATES_DIR,
  kubeconfigPath,
  KUBELET_CLIENT_PEM,
  manifestPath,
} from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { nodeFilesOn } from '../../state/installed-node.ts';
import { hasPassed, RECORDED_PHASES, type ResetRecord } from '../../state/journal.ts';
import { stampOf } from '../copies.ts';
import type { ResetContext } from './context.ts';
import { kubeletRootDirs } from './inventory.ts';

/** Long enough for an election, or for another member to finish leaving. */
const TIMEOUT_MS = 15_000;
const PEER_PORT = 2380;
/** The prefix of a member's saved files. Reset never removes them, since they may be a cluster's only data. */
export const MEMBER_COPY = 'etcd-member-';

export async function isEtcdRunning({ files }: Host): Promise<boolean> {
  return (await listProcesses(files)).some(({ name }) => name === 'etcd');
}

export async function hasEtcdData({ files }: Host, dataDir: string | undefined): Promise<boolean> {
  return dataDir !== undefined && files.exists(`${dataDir}/member`);
}

/**
 * Whether there is proof that this node's `init` or `join`, by nodeboot or kubeadm, stopped before its etcd member was
 * used. A missing database is no proof: its disk may be unmounted, or the manifest with its path may be gone.
 */
async function hasNeverStarted({ host: { files }, journal, target }: ResetContext): Promise<boolean> {
  const { run, etcdMember } = journal.data;
  if (run?.finishedAt) return false;
  if (run?.command === 'join') return etcdMember !== undefined || !(await files.exists(manifestPath('etcd')));
  // A pod from an API server has a UUID, and a static pod a hash.
  const pods = await Promise.all(kubeletRootDirs(target).map((root) => files.list(`${root}/pods`)));
  if (pods.flat().some((uid) => uid.includes('-'))) return false;
  if (run) return !hasPassed(run, RECORDED_PHASES.apiServerReady);
  // kubeadm embeds the kubelet's first certificate, and points at the rotating one once the control plane works.
  const kubeconfig = await files.read(kubeconfigPath('kubelet'));
  return kubeconfig?.includes('client-certificate-data') ?? !(await files.exists(KUBELET_CLIENT_PEM));
}

async function removalOptions(context: ResetContext, longestMs = Infinity): Promise<RemovalOptions> {
  const { target, journal, configuration } = context;
  const { settings, run, etcdMember } = journal.data;
  const address = settings?.localAPIEndpoint?.advertiseAddress;
  return {
    certificatesDir: target.certificatesDir ?? DEFAULT_CERTIFICATES_DIR,
    dataDir: target.etcdDataDir,
    joining: etcdMember,
    recorded: address
      ? { peerUrl: `https://${joinHostPort(address, PEER_PORT)}`, isFounder: run?.command === 'init' }
      : undefined,
    neverStarted: await hasNeverStarted(context),
    timeoutMs: Math.min(milliseconds(configuration.timeouts.etcdAPICall), longestMs),
  };
}

/** Whether a reset cannot make etcd's state any worse. Never true while the member is running. */
async function cannotHarmEtcd(context: ResetContext): Promise<boolean> {
  const { host, target, journal } = context;
  if (await isEtcdRunning(host)) return false;
  const isHalfErased = journal.data.reset !== undefined && (await nodeFilesOn(host.files)).length === 0;
  if (isHalfErased || target.leftEtcd === false) return true;
  const removal = await removalOptions(context, TIMEOUT_MS);
  if (removal.neverStarted && !(await hasEtcdData(host, target.etcdDataDir))) return true;
  return (await arePeersStopped(context, removal)) && !(await isEtcdRunning(host));
}

/** Returns undefined if `ask` fails but the reset may continue anyway. Throws if it may not. */
async function withQuorumGuard(
  context: ResetContext,
  kind: FailureKind,
  ask: () => Promise<RemovalResult>,
): Promise<RemovalResult | undefined> {
  const answer = await attemptRead(ask);
  if (answer.status !== 'unreadable') return answer.value;
  const { message, findings } = answer.failure;
  const { evidence = [], remedies = [] } = findings[0] ?? {};
  if (context.options.allowQuorumLoss || (await cannotHarmEtcd(context))) {
    const argv = ['nodeboot', 'etcd', 'remove', 'NAME'];
    const remove = command('If the cluster still exists, run on one of its control planes:', ...argv);
    const cause = `This node's etcd member cannot be removed, and may remain in the member list. ${message}`;
    context.report(warningFinding('reset-etcd-kept', cause, { evidence, remedies: [remove] }));
    return undefined;
  }
  const override = advice(
    "If the cluster no longer exists, or you mean to destroy it, add --allow-quorum-loss. That keeps a copy of this member's data and keys.",
  );
  const { etcdDataDir } = context.target;
  const missing = (await hasEtcdData(context.host, etcdDataDir))
    ? ''
    : ` Its data is not in ${etcdDataDir}, and may be elsewhere or on a disk that is not mounted.`;
  const cause = `Resetting this node could cost etcd its quorum.${missing} ${message}`;
  throw new Failure(kind, [errorFinding('etcd-quorum-guard', cause, { evidence, remedies: [...remedies, override] })]);
}

function hasMembersLeft(result: RemovalResult | undefined): boolean | undefined {
  return result && result !== 'last-member';
}

export function noteRemoval(target: ResetRecord, result: RemovalResult | undefined): void {
  target.leftEtcd = result !== undefined;
  target.clusterLivesOn = hasMembersLeft(result);
  if (result) delete target.copyDir;
}

/** Refuses a reset that could cost etcd its quorum. Otherwise records in `target` what will happen to the member. */
export async function guardEtcd(context: ResetContext, { removesMember }: { removesMember: boolean }): Promise<void> {
  const { host, target, journal } = context;
  if (!target.etcdDataDir || target.leftEtcd) return;
  const leaves = removesMember && !target.sparesEtcd;
  const check = leaves ? checkMemberRemoval : checkMemberStop;
  const result = await withQuorumGuard(context, 'refused', async () =>
    check(context, await removalOptions(context, TIMEOUT_MS)),
  );
  if (target.sparesEtcd && result) return;
  target.copyDir ??= `${BACKUPS_DIR}/${MEMBER_COPY}${stampOf(new Date(host.clock.now()).toISOString())}`;
  if (target.sparesEtcd) return;
  const isOut = result === 'not-a-member' || (result === 'last-member' && journal.data.etcdMemberRemoved);
  if (leaves ? !result : isOut) return noteRemoval(target, result);
  delete target.leftEtcd;
  target.clusterLivesOn = hasMembersLeft(result);
}

/** Without `--allow-quorum-loss`, a member that cannot be removed fails the reset and keeps running. */
export function removeMemberIfSafe(context: ResetContext): Promise<RemovalResult | undefined> {
  return withQuorumGuard(context, 'failed', async () => removeLocalMember(context, await removalOptions(context)));
}
