import type { HeldLease } from '../../src/kube/lease.ts';
import { failed } from '../../src/model/failure.ts';
import { changedIf, type Outcome } from '../../src/model/outcome.ts';
import type { Action, Stage } from '../../src/remote/apply/action.ts';
import { clusterOf, type ApplyContext } from '../../src/remote/apply/context.ts';
import { waitForCertificate } from '../../src/remote/apply/kubelet-certificate.ts';
import { planLines } from '../../src/remote/apply/plan-lines.ts';
import { prepareApply, type ApplyOptions } from '../../src/remote/apply/prepare.ts';
import { reconfigure } from '../../src/remote/apply/reconfigure.ts';
import { init, join } from '../../src/remote/apply/set-up.ts';
import { importImages, upgrade } from '../../src/remote/apply/upgrade.ts';
import { holdLease } from '../../src/remote/cluster.ts';
import type { ClusterContext } from '../../src/remote/context.ts';
import { nextTurn, takeTurn, type Turn } from '../../src/remote/encryption.ts';
import { merged, tryEach } from '../../src/remote/findings.ts';
import { requireHealthy } from '../../src/remote/health.ts';
import { editNode, labelled } from '../../src/remote/node-edits.ts';
import { linkProgram, needsLink, pruneCopies } from '../../src/remote/program.ts';
import type { RemoteHost } from '../../src/remote/remote-host.ts';
import { removeBundle } from '../../src/remote/uploads.ts';
import type { Session } from '../../src/state/session.ts';
import { afterFirstChange, runStage } from './stage.ts';

/** Longer than a restarted controller takes to lead again. */
const HEALTH_MS = 90_000;

async function label(context: ApplyContext, { name, entry }: RemoteHost): Promise<boolean> {
  return editNode(clusterOf(context).kubectl, name, labelled(entry));
}

/** Runs a change that restarts components, and that calls `verify` once the node should work again. */
async function restarting<T>(
  context: ApplyContext,
  host: RemoteHost,
  change: (verify: () => Promise<void>) => Promise<T>,
): Promise<T> {
  const isHolder = (): boolean => host.status?.virtualAddress?.isHeld === true;
  const wasHolder = isHolder();
  const result = await change(async () => {
    await waitForCertificate(context, host);
    await requireHealthy(context, [host], { withinMs: HEALTH_MS });
  });
  if (wasHolder && !isHolder()) context.shared.addressMovedAt = context.host.clock.elapsed();
  return result;
}

const STEPS: Record<Action['change'], (context: ApplyContext, action: Action) => Promise<Outcome>> = {
  async init(context, { host }) {
    await init(context, host);
    if (host.entry.labels ?? host.entry.taints) await label(context, host);
    return changedIf(true, 'created the cluster');
  },
  async join(context, { host }) {
    await join(context, host);
    if (host.entry.labels ?? host.entry.taints) await label(context, host);
    await waitForCertificate(context, host);
    return changedIf(true, 'joined');
  },
  reconfigure: (context, action) =>
    restarting(context, action.host, async (verify) => {
      const changed = await reconfigure(context, action);
      await verify();
      return changedIf(changed, changed ? 'reconfigured' : undefined);
    }),
  'import-images': async (context, { host }) =>
    changedIf(await importImages(context, host), `images of ${context.version}`),
  async upgrade(context, action) {
    await restarting(context, action.host, (verify) => upgrade(context, action, verify));
    return changedIf(true, `upgraded to ${context.version}`);
  },
  async encrypt(context, { host }) {
    for (let turn: Turn | undefined = { host, begins: false }; turn;)
      turn = nextTurn(context, await takeTurn(context, turn));
    return changedIf(true, 'encrypted the Secrets');
  },
  label: async (context, { host }) => changedIf(await label(context, host), 'labels and taints'),
  link: async () => changedIf(true, 'installed nodeboot'),
};

/** Each warning once, however many commands on a host give it. */
function warningReporter({ shared, report }: ApplyContext): () => void {
  const shown = new Set<string>();
  return () => {
    const keyed = shared.warnings
      .splice(0)
      .map((one) => [JSON.stringify([one.hosts, one.id, one.cause]), one] as const);
    merged(keyed.flatMap(([key, one]) => (!shown.has(key) && shown.add(key) ? one : []))).forEach(report);
  };
}

async function applyStage(session: Session, context: ApplyContext, stage: Stage): Promise<void> {
  if (stage.some(({ change }) => change === 'reconfigure' || change === 'upgrade')) {
    // The step that finishes a change is what repairs its node.
    const controlPlanes = context.hosts.filter(
      (host) => host.isControlPlane && host.isNode && !host.status?.unfinishedChange,
    );
    await requireHealthy(context, controlPlanes, { withinMs: HEALTH_MS });
  }
  const run = async (own: ApplyContext, action: Action): Promise<Outcome> => {
    // First, so that the commands in a failure's fix are there.
    if (needsLink(action.host, own.program)) await linkProgram(action.host, own.program);
    return STEPS[action.change](own, action);
  };
  const steps = stage.map((action) => ({
    host: action.host.name,
    name: action.change,
    run: (own: ApplyContext) => run(own, action),
  }));
  await runStage(session, context, steps);
}

/** Returns the plan, which a dry run only shows. */
export async function runApply(session: Session, base: ClusterContext, options: ApplyOptions): Promise<Stage[]> {
  const { context, stages } = await prepareApply(base, options);
  const reportWarnings = warningReporter(context);
  reportWarnings();
  if (options.dryRun) return stages;

  let lease: HeldLease | undefined;
  const keepLease = async (): Promise<void> => {
    lease ??= context.shared.cluster && (await holdLease(context, context.shared.cluster, 'cluster apply'));
    const other = lease?.takenBy();
    if (other) throw failed('cluster-busy', `Stopped, since ${other} has taken over the cluster's Lease.`);
  };
  if (stages.length > 0) {
    await keepLease();
    session.say(['Plan:', ...planLines(stages), ''].join('\n'));
    await session.confirm('Apply this plan?');
  }
  await afterFirstChange(async () => {
    for (const stage of stages) {
      await keepLease();
      await applyStage(session, context, stage).finally(reportWarnings);
    }
  });
  await tryEach(context.hosts, async (host) => {
    await pruneCopies(host, context.program);
    if (context.source.bundle) await removeBundle(host);
  });
  return stages;
}
