import { completeCluster } from '../src/config/cluster-defaults.ts';
import { CLUSTER_FLAG_FIELDS, fieldsFromFlags } from '../src/config/from-flags.ts';
import type { Observer } from '../src/host/wait.ts';
import { readKubeconfig } from '../src/kube/access.ts';
import { KubeClient } from '../src/kube/client.ts';
import { isControlPlane, type JoinConfiguration, type Loaded, type NodeSettings } from '../src/model/config.ts';
import { milliseconds } from '../src/model/duration.ts';
import { once } from '../src/model/once.ts';
import { kubeconfigPath } from '../src/model/paths.ts';
import { proxyVariables } from '../src/model/proxy.ts';
import { keyAlgorithmOf, NEWEST_TESTED } from '../src/model/releases.ts';
import { adminClient } from '../src/node/admin-api.ts';
import type { NodeContext } from '../src/node/context.ts';
import { withCopies } from '../src/node/copies.ts';
import { createNodeContext } from '../src/node/create-context.ts';
import { installedFiles } from '../src/node/installed-files.ts';
import { notePodNetwork } from '../src/node/pod-network.ts';
import type { Session } from '../src/node/session.ts';
import { chooseApproach, type Approach } from '../src/node/set-up/approach.ts';
import { findCluster, hasDiscovery, knownCluster, ownCluster, type FoundCluster } from '../src/node/set-up/joining.ts';
import { knownSettings } from '../src/node/set-up/known-settings.ts';
import { noteLeftMember } from '../src/node/set-up/left-member.ts';
import { refuseOtherCluster } from '../src/node/set-up/membership.ts';
import { initSystemToRecord, preflightChoices, type SetUpOptions } from '../src/node/set-up/options.ts';
import { checkPeerEncryption } from '../src/node/set-up/peer-encryption.ts';
import { runRecorded, type Intent } from '../src/node/set-up/recorded-run.ts';
import { runRepair } from '../src/node/set-up/repair.ts';
import { sharedCertsDue } from '../src/node/set-up/shared-certs.ts';
import { caFingerprint, takeStock, type Stock } from '../src/node/set-up/stock.ts';
import { checkPatches } from '../src/patches/check.ts';
import { checkSelection, covers } from '../src/pipeline/plan.ts';
import type { JoinContext, MemberContext } from './join-context.ts';
import { essentialJoinPhases, joinWorkflow, LOCAL_JOIN_PHASES } from './join.ts';

export type JoinInput = Loaded & { join: JoinConfiguration };

export interface JoinResult {
  wasFinished: boolean;
  nodeName: string;
  role: 'control-plane' | 'worker';
}

const KEYS_OF_A_CONTROL_PLANE = 11;

/** The cluster's part holds defaults until the cluster is found. */
function requestedSettings({ host }: Session, { join, origins }: JoinInput): NodeSettings {
  const { nodeRegistration, controlPlane, patches, timeouts } = join;
  const own = {
    node: nodeRegistration,
    localAPIEndpoint: controlPlane?.localAPIEndpoint,
    patchesDirectory: patches?.directory,
    proxyEnvironment: proxyVariables(host.machine.environment),
    // Which of the cluster's fields came from flags, only its first node knows.
    fieldsFromFlags: [...fieldsFromFlags(origins), ...CLUSTER_FLAG_FIELDS],
  };
  return { cluster: completeCluster({}, NEWEST_TESTED), kubelet: {}, proxy: {}, ...own, timeouts };
}

/** A node that is made knows its cluster, and so needs no live token. */
async function clusterOf(
  session: Session,
  observer: Observer,
  input: JoinInput,
  stock: Stock,
  approach?: Approach,
): Promise<FoundCluster> {
  const { join } = input;
  const own = await ownCluster(session, stock);
  if (own && approach?.kind === 'repair') return knownCluster(session, join, approach.settings, own);
  if (own && !hasDiscovery(join)) return knownCluster(session, join, await knownSettings(session, stock, 'join'), own);
  return findCluster({ ...observer, host: session.host }, join, requestedSettings(session, input), own);
}

async function nodeClient(session: Session, { settings, watch }: NodeContext): Promise<KubeClient> {
  if (isControlPlane(settings))
    return adminClient(session, settings, { watch: (await watch()).over(['kube-apiserver']) });
  const access = await readKubeconfig(session.host.files, kubeconfigPath('kubelet'));
  return new KubeClient(session, access, { timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall) });
}

function joinContext(
  session: Session,
  input: JoinInput,
  stock: Stock,
  approach: Approach | undefined,
  options: SetUpOptions,
): Omit<JoinContext, 'init'> {
  const { host } = session;
  const { join, origins } = input;
  const { journal } = stock;
  const member = async (observer: Observer): Promise<MemberContext> => {
    const { settings, ...cluster } = await clusterOf(session, observer, input, stock, approach);
    const owner = approach?.kind === 'repair' ? 'operator' : 'settings';
    const base = await createNodeContext(session, {
      settings,
      origins,
      journal,
      owner,
      keys: options.keys,
      resuming: approach?.kind === 'resume',
    });
    if (approach?.kind === 'start' && join.controlPlane)
      base.keys.prepare(keyAlgorithmOf(settings.cluster), KEYS_OF_A_CONTROL_PLANE);
    const key = join.controlPlane?.certificateKey;
    const sharedCerts = once((asker: Observer) =>
      sharedCertsDue(host, settings.cluster, key, () => cluster.bootstrap(asker)),
    );
    const isMade = approach ? approach.kind === 'repair' : ['finished', 'foreign'].includes(stock.standing);
    const peerFindings = once(async (asker: Observer) =>
      isControlPlane(settings) && !isMade
        ? checkPeerEncryption({ ...asker, host, settings, cluster, uploaded: await sharedCerts(asker) })
        : [],
    );
    const api = once(() => nodeClient(session, base));
    return { ...base, join, cluster, sharedCerts, peerFindings, isPreview: session.isPreview, api };
  };
  const preflight = preflightChoices(session, stock, options);
  return { host, join, origins, installed: installedFiles(host.files, journal), preflight, member: once(member) };
}

/** `nodeboot join`, or one phase of it. */
export async function runJoin(session: Session, input: JoinInput, options: SetUpOptions): Promise<JoinResult> {
  const { host } = session;
  const { join, origins } = input;
  const { skipPhases, discovery, controlPlane } = join;
  const { phase, adopt = false } = options;
  checkSelection(joinWorkflow, { only: phase, skip: skipPhases }, origins);
  (await checkPatches(host, join.patches?.directory)).forEach(session.report);

  const stock = await takeStock(session);
  const { journal, standing } = stock;
  const own = standing === 'resetting' || !stock.node ? undefined : await ownCluster(session, stock);
  if (own && (standing !== 'foreign' || adopt)) await refuseOtherCluster(host, join, own, journal.data.run?.endpoint);
  const request = { command: 'join', settings: requestedSettings(session, input), origins, skipPhases, adopt } as const;
  const approach = phase === undefined ? await chooseApproach(session, request, stock) : undefined;
  const isOwnRun = approach
    ? approach.kind !== 'repair'
    : standing === 'clean' || (standing === 'unfinished' && journal.data.run?.command === 'join');
  const context = {
    ...joinContext(session, input, stock, approach, options),
    init: await session.initSystem(journal.data.initSystem),
  };

  const selection = { only: phase, skip: skipPhases.filter((name) => phase === undefined || !covers(name, phase)) };
  const initSystem = initSystemToRecord(host, stock, options);
  const intent = async (observer: Observer): Promise<Intent> => {
    const { settings, cluster } = await context.member(observer);
    const run = {
      command: 'join',
      skipPhases,
      endpoint: discovery.bootstrapToken?.apiServerEndpoint,
      server: cluster.server,
    } as const;
    return { run, settings, caFingerprint: caFingerprint(cluster.ca), initSystem };
  };
  if (approach?.kind === 'repair') {
    const local = [...LOCAL_JOIN_PHASES, ...(options.fix ? ['preflight'] : [])];
    await runRepair(session, {
      ...approach,
      workflow: joinWorkflow,
      context,
      journal,
      local,
      skip: skipPhases,
      initSystem,
    });
  } else if (isOwnRun) {
    const essential = essentialJoinPhases({ controlPlane: controlPlane !== undefined });
    try {
      await runRecorded(session, { workflow: joinWorkflow, context, selection, journal, intent, essential });
    } catch (error) {
      if (!session.isPreview) await noteLeftMember(session, journal);
      throw error;
    }
  } else {
    const settings = async (): Promise<NodeSettings> => (await context.member(session)).settings;
    await withCopies(session, settings, phase, () => session.run(joinWorkflow, context, selection));
  }

  const { settings } = await context.member(session);
  if (approach) await notePodNetwork({ host, settings, report: session.report });
  return {
    wasFinished: approach?.kind === 'repair',
    nodeName: settings.node.name,
    role: isControlPlane(settings) ? 'control-plane' : 'worker',
  };
}
