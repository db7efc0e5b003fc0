import type { Host } from '../../../../src/host/host.ts';
import { openInitSystem } from '../../../../src/init-systems/detect.ts';
import { once } from '../../../../src/model/once.ts';
import type { Session } from '../../../../src/state/session.ts';
import type { PhaseResult } from '../../../../src/pipeline/events.ts';
import { runWorkflow } from '../../../../src/pipeline/runner.ts';
import { fakeContext } from '../fake-host.ts';

/** A session that agrees to everything, and keeps what it is told. */
export function fakeSession(host: Host, stop: () => void) {
  const base = fakeContext(host);
  const phases: PhaseResult[] = [];
  const said: string[] = [];
  const session: Session = {
    ...base,
    phases,
    initSystem: once(() => openInitSystem(host, 'systemd')),
    lock: async () => {},
    confirm: async () => {},
    say: (text) => void said.push(text),
    conceal: () => {},
    offerResume: () => {},
    run(workflow, context, selection, onEnded) {
      const emit = (event) => {
        if (event.type === 'finding') base.report(event.finding);
        if (event.type !== 'ended') return;
        phases.push(event.result);
        onEnded?.(event.result);
      };
      return runWorkflow(workflow, context, { host, emit, stop }, selection);
    },
  };
  return { session, said, findings: base.findings };
}
