import { hasAddress, outwardAddresses } from '../diagnosis/checks/addresses.ts';
import { nodeErrors } from '../diagnosis/doctor/doctor.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import { schedulerOf } from '../init-systems/scheduler.ts';
import { isControlPlane } from '../model/config.ts';
import { timestamp } from '../model/duration.ts';
import { refused } from '../model/failure.ts';
import { MAINTAIN, maintainIntervalMs } from '../model/maintenance.ts';
import { attemptRead } from '../model/read.ts';
import type { ServiceState } from '../model/service.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import type { Workflow } from '../pipeline/phase.ts';
import { plan } from '../pipeline/plan.ts';
import { pinsOf } from '../pki/certificate.ts';
import { ownClient } from '../state/current-settings.ts';
import { readEncryptionProgress, type EncryptionProgress } from '../state/encryption.ts';
import type { ChangeRecord, RunRecord, SetupCommand } from '../state/journal.ts';
import { caOnDisk, readNodeState, type NodeState, type SetupStatus } from '../state/node-state.ts';
import { runningPid } from '../state/running-command.ts';
import { readScheduledBackups } from '../state/scheduled-backups.ts';
import type { Session } from '../state/session.ts';
import { readStoredSettings } from '../state/stored-settings.ts';
import { configuredAddress } from '../state/virtual-address.ts';
import { KUBELET } from './kubelet/service.ts';
import { settingsDifferences } from './set-up/compare.ts';
import { warnOfEtcdMember } from './set-up/left-member.ts';
import { isDone } from './set-up/recorded-run.ts';
import { describeUnmanaged, type UnmanagedNode } from './set-up/unmanaged.ts';

/** Also the fields of `status --json`. */
export interface NodeStatus extends Partial<Pick<RunRecord, 'command' | 'startedAt' | 'finishedAt'>> {
  state: SetupStatus;
  description?: string;
  /** Only for a node that nodeboot did not set up. */
  condition?: UnmanagedNode['kind'];
  role: 'control-plane' | 'worker' | null;
  nodeName?: string;
  kubernetesVersion?: string;
  /** Those of the cluster that it belongs to, as in a join command. */
  caCertHashes: string[];
  /** Where its kubelet reaches the API. */
  server?: string;
  addresses: string[];
  /** Absent unless keepalived is set up on this host. */
  virtualAddress?: { address: string; isHeld: boolean };
  /** Absent without the setting `backups`. */
  backups?: { directory: string; last?: { file: string; createdAt: string; ageSeconds: number } };
  /** Absent without `encryptSecrets`, and while the cluster cannot be asked. */
  encryption?: EncryptionProgress;
  /** The version of each program that nodeboot installed. */
  programs: Record<string, string | undefined>;
  initSystem: string;
  kubelet: ServiceState;
  journal: 'absent' | 'whole' | 'damaged';
  runningPid?: number;
  /** Absent for a host that is no node, and while another command is running. */
  healthy?: boolean;
  /** Whether it is known to have applied the cluster's stored settings. With patches, only `reconfigure` can tell. */
  upToDate: boolean;
  lastFailure?: RunRecord['failure'];
  unfinishedChange?: Pick<ChangeRecord, 'command' | 'startedAt'>;
  phases: Pick<PhaseResult, 'name' | 'status' | 'ms'>[];
  next: string[];
}

/** The workflows of `init` and `join`. */
type Workflows = Record<SetupCommand, Workflow<never>>;

function phasesOf(run: RunRecord, workflows: Workflows): Pick<NodeStatus, 'phases' | 'next'> {
  const all = plan(workflows[run.command], { skip: run.skipPhases });
  // What preflight would have waited for, and is not recorded, was not asked for.
  const beforeChecks = all.flatMap(({ path, step, after }) => (step.isCheck && path in run.phases ? after : []));
  const omitted = beforeChecks.filter((path) => !(path in run.phases));
  const steps = all.filter(({ path }) => !omitted.includes(path));
  const phases = steps.map(({ path }) => ({ name: path, status: 'pending' as const, ms: 0, ...run.phases[path] }));
  const hasRun = (path: string): boolean => omitted.includes(path) || isDone(run.phases[path]);
  const next = steps.filter(({ path, role, after }) => role === 'run' && !hasRun(path) && after.every(hasRun));
  if (run.finishedAt) return { phases: phases.filter(({ name }) => name in run.phases), next: [] };
  return { phases, next: next.map(({ path }) => path) };
}

function roleOf({ journal, node }: NodeState): NodeStatus['role'] {
  const { settings } = journal.data;
  if (!settings) return node?.role ?? null;
  return isControlPlane(settings) ? 'control-plane' : 'worker';
}

async function maintenanceStatus(
  session: Session,
  { journal, node }: NodeState,
): Promise<Pick<NodeStatus, 'backups' | 'encryption'>> {
  const { settings } = journal.data;
  if (!node || !settings || !isControlPlane(settings)) return {};
  const { directory, last } = (await readScheduledBackups(session.host, settings)) ?? {};
  const ageSeconds = Math.floor((session.host.clock.now() - (last?.createdMs ?? 0)) / 1000);
  const encryption = await attemptRead(async () =>
    settings.nodeboot?.encryptSecrets
      ? readEncryptionProgress(session, await ownClient(session, node), settings)
      : undefined,
  );
  return {
    backups: directory
      ? { directory, last: last && { file: last.file, createdAt: timestamp(last.createdMs), ageSeconds } }
      : undefined,
    encryption: encryption.value,
  };
}

async function isUpToDate(session: Session, init: InitSystem, { journal, node }: NodeState): Promise<boolean> {
  const { settings } = journal.data;
  const stored =
    node && settings && !settings.patchesDirectory && (await readStoredSettings(await ownClient(session, node)));
  if (!stored || settingsDifferences(settings, { ...settings, ...stored }, 'all').length > 0) return false;
  if (!isControlPlane(settings) || !maintainIntervalMs(settings)) return true;
  const { status, enabled } = await schedulerOf(session.host, init).state(MAINTAIN);
  return status === 'running' && enabled;
}

export async function readStatus(session: Session, workflows: Workflows): Promise<NodeStatus> {
  if (session.host.machine.uid !== 0) throw refused('not-root', "Only root can read nodeboot's state file.");
  const state = await readNodeState(session);
  const { status, journal, node } = state;
  const { host } = session;
  const { run, settings, change, install } = journal.data;
  const virtualAddress = await configuredAddress(host.files);
  const init = await session.initSystem(journal.data.initSystem);
  const unmanaged = status === 'foreign' && node ? await describeUnmanaged(session, node, 0) : undefined;
  const pid = await runningPid(session.host);
  if (!pid) await warnOfEtcdMember(session, journal);
  const errors = pid || status === 'clean' ? undefined : await nodeErrors(session, init, node);
  errors?.forEach(session.report);
  return {
    state: status,
    description: unmanaged?.description,
    condition: unmanaged?.kind,
    role: roleOf(state),
    nodeName: node?.name ?? settings?.node.name,
    kubernetesVersion: node?.kubernetesVersion,
    caCertHashes: node ? pinsOf(await caOnDisk(host, node.certificatesDir)) : [],
    server: node?.server,
    addresses: outwardAddresses(host).flatMap(({ address }) => (address === virtualAddress ? [] : address)),
    virtualAddress: virtualAddress ? { address: virtualAddress, isHeld: hasAddress(host, virtualAddress) } : undefined,
    ...(await maintenanceStatus(session, state)),
    programs: Object.fromEntries(Object.entries(install?.programs ?? {}).map(([name, { version }]) => [name, version])),
    initSystem: init.name,
    kubelet: await init.state(KUBELET),
    journal: journal.condition,
    runningPid: pid,
    upToDate: errors?.length === 0 && (await attemptRead(() => isUpToDate(session, init, state))).value === true,
    healthy: errors && errors.length === 0,
    command: run?.command,
    startedAt: run?.startedAt,
    finishedAt: run?.finishedAt,
    lastFailure: run?.failure,
    unfinishedChange: change && { command: change.command, startedAt: change.startedAt },
    ...(run ? phasesOf(run, workflows) : { phases: [], next: [] }),
  };
}
