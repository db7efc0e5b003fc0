import type { Stage } from '../../src/kube/keyring.ts';
import { loadKeys, runStage } from '../../src/lifecycle/encryption/stages.ts';
import { Failure } from '../../src/model/failure.ts';
import type { FindingId } from '../../src/model/findings/catalog.ts';
import { changedIf, skipped } from '../../src/model/outcome.ts';
import type { ControlPlaneContext } from '../../src/node/context.ts';
import { nested, wrapped, type Phase, type Step } from '../../src/pipeline/phase.ts';
import { NOT_ASKED_FOR } from './maintenance.ts';

export function withEncryption<Input>(phase: Phase<ControlPlaneContext<Input>>): Phase<ControlPlaneContext<Input>> {
  return wrapped<ControlPlaneContext<Input>>(phase, async (context, run) =>
    context.settings.nodeboot?.encryptSecrets ? run(context) : NOT_ASKED_FOR,
  );
}

export const loadKeysStep: Step<ControlPlaneContext> = {
  name: 'load-keys',
  summary: "Have the API server load the cluster's encryption keys, and note that on the Node",
  run: async (context) => changedIf(await loadKeys(context)),
};

function stageStep(name: Stage, after: string, summary: string): Step<ControlPlaneContext> {
  const run: Step<ControlPlaneContext>['run'] = async (context) =>
    (await runStage(context, name)) ?? skipped('not at this stage now');
  return { name, summary, after: [after], run };
}

export const stageSteps = [
  stageStep('add-key', 'load-keys', 'Let every API server read with the new key'),
  stageStep('promote-key', 'add-key', 'Let every API server write with the new key'),
  stageStep('rewrite', 'promote-key', 'Store every Secret under the new key, and check that in etcd'),
  stageStep('drop-key', 'rewrite', 'Take the old key from every API server'),
];

/** `maintain` tries these again. Failing here would leave a change unfinished that has nothing to do with them. */
function warningOf(ids: FindingId[], phase: Phase<ControlPlaneContext>): Phase<ControlPlaneContext> {
  return wrapped<ControlPlaneContext>(phase, (context, run) =>
    run(context).catch((error: unknown) => {
      if (!(error instanceof Failure) || !error.findings.every(({ id }) => ids.includes(id))) throw error;
      for (const finding of error.findings) context.report({ ...finding, severity: 'warning' });
      return skipped('it cannot be done yet');
    }),
  );
}

export const encryptionPhase = withEncryption<unknown>(
  nested({
    name: 'encryption',
    summary: 'With encryptSecrets, do each stage of the encryption that the other control planes are ready for',
    phases: [loadKeysStep, ...stageSteps.map((step) => warningOf(['encryption-unfinished'], step))],
  }),
);

/** The backup may be of a control plane that had not applied the setting yet. */
export const restoredEncryptionPhase = warningOf(['encryption-keys-unusable'], encryptionPhase);
