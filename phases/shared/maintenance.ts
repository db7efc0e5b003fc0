import type { ClusterSettings } from '../../src/model/config.ts';
import { maintainIntervalMs } from '../../src/model/maintenance.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { withoutReplacing } from '../../src/node/converge-file.ts';
import { approveOwnRequest } from '../../src/node/kubelet/serving-certificate.ts';
import { convergeSchedule, isScheduled } from '../../src/node/schedule.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import type { NodeJournal } from '../../src/state/journal.ts';

export const NOT_ASKED_FOR = skipped('no setting asks for it');

export const kubeletCertificateStep: Step<ControlPlaneContext> = {
  name: 'kubelet-certificate',
  summary: "With approveKubeletCertificates, approve this kubelet's request for a serving certificate",
  run: async (context) =>
    context.settings.nodeboot?.approveKubeletCertificates ? changedIf(await approveOwnRequest(context)) : NOT_ASKED_FOR,
};

function needsSchedule(settings: ClusterSettings, journal: NodeJournal): boolean {
  return maintainIntervalMs(settings) !== undefined || isScheduled(journal);
}

export const scheduleStep: Step<ControlPlaneContext> = {
  name: 'schedule',
  summary: 'Have the init run `nodeboot maintain`, if a setting needs it',
  run: async (context) =>
    needsSchedule(context.settings, context.journal) ? changedIf(await convergeSchedule(context)) : NOT_ASKED_FOR,
  repair: (context) => scheduleStep.run({ ...context, installed: withoutReplacing(context) }),
};

/** Those of the phases that these settings have no use for. */
export function unusedMaintenance({
  settings,
  journal,
}: {
  settings: ClusterSettings;
  journal: NodeJournal;
}): string[] {
  return [
    ...(settings.nodeboot?.encryptSecrets ? [] : ['encryption-key', 'encryption']),
    ...(settings.nodeboot?.approveKubeletCertificates ? [] : ['kubelet-certificate']),
    ...(needsSchedule(settings, journal) ? [] : ['schedule']),
  ];
}
