import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import type { JoinContext, JoinInput } from '../../src/node/set-up/join.ts';
import { wrapped, type Phase } from '../../src/pipeline/phase.ts';

export function afterDiscovery(phase: Phase<NodeContext<JoinInput>>): Phase<JoinContext> {
  return wrapped<JoinContext, NodeContext<JoinInput>>(phase, async ({ discover, progress, report, waiting }, run) => {
    const observer = { progress, report, waiting };
    return run({ ...(await discover(observer)), ...observer });
  });
}

/** Repeats the encryption check before phases that can harm the cluster, since preflight can be skipped. */
export function unlessPeersDiffer(phase: Phase<ControlPlaneContext<JoinInput>>): Phase<ControlPlaneContext<JoinInput>> {
  return wrapped<ControlPlaneContext<JoinInput>>(phase, async (context, run) => {
    enforceChecks(context, context.settings, await context.input.peerFindings(context));
    return run(context);
  });
}
