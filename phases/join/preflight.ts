import { enforceChecks, runPreflight, type PreflightOptions } from '../../src/diagnosis/preflight.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { changedIf, type Outcome } from '../../src/model/outcome.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import type { NodeContext } from '../../src/node/context.ts';
import type { JoinContext, JoinInput } from '../../src/node/set-up/join.ts';
import { refuseTakenName } from '../../src/node/set-up/membership.ts';
import { checkReusedNode } from '../../src/node/set-up/reused-node.ts';
import { plannedPods } from '../../src/node/static-pod.ts';
import { wrapped, type Phase, type Step } from '../../src/pipeline/phase.ts';

async function checkAgainstCluster(context: JoinContext, options: PreflightOptions): Promise<Outcome> {
  const { host, preflight } = context;
  const node = await context.discover(context);
  const { settings, input } = node;
  const { cluster, sharedCerts, peerFindings } = input;

  if (!preflight.finished) {
    (await checkPatches(host, settings.patchesDirectory, settings)).forEach(context.report);
    await refuseTakenName(host, await cluster.bootstrap(context), settings.node, cluster.ca);
    if (isControlPlane(settings)) await sharedCerts(context);
  }
  return runPreflight(context, {
    ...options,
    cluster: settings,
    clusterCa: cluster.ca,
    pods: preflight.finished ? undefined : await plannedPods(host, settings),
    found: [
      ...(await peerFindings(context)),
      ...(preflight.finished ? [] : await checkReusedNode(node, await cluster.bootstrap(context))),
    ],
  });
}

export const joinPreflightStep: Step<JoinContext> = {
  name: 'preflight',
  summary: 'Check the host, find the cluster, and pull the images',
  isCheck: true,
  flags: ['fix'],
  async run(context) {
    const { join, origins, init, installed, preflight, background } = context;
    const subject = {
      command: 'join',
      node: join.nodeRegistration,
      localAPIEndpoint: join.controlPlane?.localAPIEndpoint,
      apiServerEndpoint: join.discovery.bootstrapToken?.apiServerEndpoint,
      patchesDirectory: join.patches?.directory,
      origins,
      init,
      installed,
      background,
      ...preflight,
    } as const;
    const ofHost = runPreflight(context, { ...subject, stage: 'host' });
    const ofCluster = checkAgainstCluster(context, { ...subject, stage: 'cluster', after: ofHost });
    ofCluster.catch(() => {});
    try {
      // Host problems are reported first, without waiting for discovery.
      return changedIf([await ofHost, await ofCluster].map(({ status }) => status === 'changed'));
    } catch (error) {
      // A refusal leaves no trial pod behind.
      await background?.removal;
      throw error;
    }
  },
};

/** The phase first waits for what preflight left running, and fails if that has. */
export function afterBackground(phase: Phase<NodeContext<JoinInput>>): Phase<NodeContext<JoinInput>> {
  return wrapped<NodeContext<JoinInput>>(phase, async (context, run) => {
    const { background = {} } = context.input;
    background.progress ??= context.progress;
    await background.removal;
    enforceChecks(context, context.settings, (await background.pull) ?? []);
    return run(context);
  });
}
