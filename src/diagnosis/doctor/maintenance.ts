import { startTimeOf } from '../../host/process-table.ts';
import { schedulerOf } from '../../init-systems/scheduler.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isControlPlane, type ControlPlaneSettings } from '../../model/config.ts';
import { describeDuration, milliseconds } from '../../model/duration.ts';
import { errorFinding, infoFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { sameMeaning } from '../../model/json.ts';
import { DUTIES, MAINTAIN, maintainIntervalMs, maintenanceOf } from '../../model/maintenance.ts';
import { JOURNAL_FILE, MAINTAIN_LOCK_FILE } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import { openJournal } from '../../state/journal.ts';
import { dutyFailed, readMaintainRecord, type MaintainRecord } from '../../state/maintain-record.ts';
import { runningPid } from '../../state/running-command.ts';
import { readScheduledBackups } from '../../state/scheduled-backups.ts';
import { doubtFindings, judgeRequests, pendingRequests } from '../../state/serving-requests.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import type { DoctorContext } from './context.ts';
import { examineEncryption } from './encryption.ts';

const RECONFIGURE = command('Set it up:', 'nodeboot', 'reconfigure');
const LONGEST_GRACE_MS = 3600_000;

/** For how long `maintain` has had its settings, and a running host. */
async function ageOfSchedule({ host }: DoctorContext): Promise<number> {
  const [bootMs = 0, journal] = await Promise.all([startTimeOf(host.files, 1), host.files.stat(JOURNAL_FILE)]);
  return host.clock.now() - Math.max(bootMs, journal?.modifiedMs ?? 0);
}

async function examineSchedule(
  context: DoctorContext,
  intervalMs: number,
  { ranAtMs = 0 }: MaintainRecord,
): Promise<Finding[]> {
  const { host, init } = context;
  const { status, enabled } = await schedulerOf(host, init).state(MAINTAIN);
  if (status === 'absent' || status === 'stopped') {
    const cause = `The schedule of \`nodeboot maintain\` is ${status === 'absent' ? 'missing' : status}.`;
    return [errorFinding('maintenance-not-running', cause, { remedies: [RECONFIGURE] })];
  }
  const silentMs = Math.min(host.clock.now() - ranAtMs, await ageOfSchedule(context));
  if (silentMs > 2 * intervalMs + 30_000 && !(await runningPid(host, MAINTAIN_LOCK_FILE))) {
    const cause = `\`nodeboot maintain\` has not run for ${describeDuration(silentMs)}. Perhaps nodeboot or Node.js has been moved.`;
    const evidence = [await init.readLog(MAINTAIN, { maxLines: 4 })];
    return [errorFinding('maintenance-not-running', cause, { evidence, remedies: [RECONFIGURE] })];
  }
  const cause = 'The schedule of `nodeboot maintain` will not start at boot.';
  return enabled ? [] : [warningFinding('maintenance-not-running', cause, { remedies: [RECONFIGURE] })];
}

async function examineBackups(context: DoctorContext, settings: ControlPlaneSettings): Promise<Finding[]> {
  const backups = await readScheduledBackups(context.host, settings);
  if (!backups) return [];
  const { every, directory, last } = backups;
  const graceMs = Math.min(milliseconds(every), LONGEST_GRACE_MS);
  const details = { remedies: [command('Take one now, or see why that fails:', 'nodeboot', 'maintain')] };
  if (!last) {
    const finding = (await ageOfSchedule(context)) > graceMs ? errorFinding : infoFinding;
    return [finding('backup-overdue', `${directory} has no backup of this node yet.`, details)];
  }
  const ageMs = context.host.clock.now() - last.createdMs;
  const cause = `The last backup is ${describeDuration(ageMs)} old, and one is due every ${every}: ${last.file}`;
  return ageMs > milliseconds(every) + graceMs ? [errorFinding('backup-overdue', cause, details)] : [];
}

/** Undefined if neither this node nor the cluster has any of the settings. */
export async function examineMaintenance(context: DoctorContext, api?: KubeClient): Promise<Finding[] | undefined> {
  const { host } = context;
  const { settings } = (await openJournal(host.files)).data;
  const stored = api && (await readStoredSettings(api));
  const findings: Finding[] = [];
  if (stored && !sameMeaning(maintenanceOf(stored), maintenanceOf(settings ?? {}))) {
    const cause =
      "This control plane has not applied the cluster's NodebootConfiguration, so `nodeboot maintain` does not follow it here.";
    findings.push(warningFinding('maintenance-not-running', cause, { remedies: [RECONFIGURE] }));
  }
  const intervalMs = settings && maintainIntervalMs(settings);
  if (!settings || !isControlPlane(settings) || !intervalMs) return findings.length > 0 ? findings : undefined;

  const record = await readMaintainRecord(host.files);
  const { approveKubeletCertificates, encryptSecrets } = maintenanceOf(settings);
  const requests =
    api && approveKubeletCertificates ? await judgeRequests(host, api, settings, await pendingRequests(api)) : [];
  return [
    ...findings,
    ...(await examineSchedule(context, intervalMs, record)),
    ...DUTIES.flatMap((name) => (record.failures[name] ? dutyFailed(name, record.failures[name]) : [])),
    ...(await examineBackups(context, settings)),
    ...doubtFindings(requests),
    ...(encryptSecrets && api ? await examineEncryption(context, settings, api) : []),
  ];
}
