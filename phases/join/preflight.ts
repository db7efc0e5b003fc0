import { runPreflight } from '../../src/diagnosis/preflight.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import type { JoinContext } from '../../src/node/set-up/join.ts';
import { refuseTakenName } from '../../src/node/set-up/membership.ts';
import { checkReusedNode } from '../../src/node/set-up/reused-node.ts';
import { plannedPods } from '../../src/node/static-pod.ts';
import type { Step } from '../../src/pipeline/phase.ts';

export const joinPreflightStep: Step<JoinContext> = {
  name: 'preflight',
  summary: 'Check the host, find the cluster, and pull the images',
  isCheck: true,
  flags: ['fix'],
  async run(context) {
    const { host, join, origins, init, installed, preflight } = context;
    const subject = {
      command: 'join',
      node: join.nodeRegistration,
      localAPIEndpoint: join.controlPlane?.localAPIEndpoint,
      apiServerEndpoint: join.discovery.bootstrapToken?.apiServerEndpoint,
      patchesDirectory: join.patches?.directory,
      origins,
      init,
      installed,
      ...preflight,
    } as const;
    // Host problems are reported first, without waiting for discovery.
    const discovery = context.discover(context);
    discovery.catch(() => {});
    const ofHost = await runPreflight(context, { ...subject, stage: 'host' });
    const node = await discovery;
    const { settings, input } = node;
    const { cluster, sharedCerts, peerFindings } = input;

    if (!preflight.finished) {
      (await checkPatches(host, settings.patchesDirectory, settings)).forEach(context.report);
      await refuseTakenName(host, await cluster.bootstrap(context), settings.node, cluster.ca);
      if (isControlPlane(settings)) await sharedCerts(context);
    }
    const ofCluster = await runPreflight(context, {
      ...subject,
      stage: 'cluster',
      cluster: settings,
      clusterCa: cluster.ca,
      pods: preflight.finished ? undefined : await plannedPods(host, settings),
      found: [
        ...(await peerFindings(context)),
        ...(preflight.finished ? [] : await checkReusedNode(node, await cluster.bootstrap(context))),
      ],
    });
    return changedIf([ofHost, ofCluster].map(({ status }) => status === 'changed'));
  },
};
