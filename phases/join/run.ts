import { completeCluster } from '../../src/config/cluster-defaults.ts';
import { CLUSTER_FLAG_FIELDS, fieldsFromFlags } from '../../src/config/from-flags.ts';
import type { Observer } from '../../src/host/context.ts';
import { readKubeconfig } from '../../src/kube/access.ts';
import { KubeClient } from '../../src/kube/client.ts';
import { isControlPlane, type JoinConfiguration, type Loaded, type NodeSettings } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { once } from '../../src/model/once.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import { proxyVariables } from '../../src/model/proxy.ts';
import { keyAlgorithmOf, NEWEST_TESTED } from '../../src/model/releases.ts';
import { adminClient } from '../../src/node/admin-api.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { withCopies } from '../../src/node/copies.ts';
import { createNodeContext } from '../../src/node/create-context.ts';
import { notePodNetwork } from '../../src/node/pod-network.ts';
import {
  findCluster,
  hasDiscovery,
  knownCluster,
  ownCluster,
  type FoundCluster,
} from '../../src/node/set-up/find-cluster.ts';
import { knownSettings } from '../../src/node/set-up/known-settings.ts';
import { noteLeftMember } from '../../src/node/set-up/left-member.ts';
import { refuseOtherCluster } from '../../src/node/set-up/membership.ts';
import { chooseSetupMode, type SetupMode } from '../../src/node/set-up/mode.ts';
import { initSystemToRecord, preflightChoices, type SetUpOptions } from '../../src/node/set-up/options.ts';
import { checkPeerEncryption } from '../../src/node/set-up/peer-encryption.ts';
import { runRecorded, type Intent } from '../../src/node/set-up/recorded-run.ts';
import { runRepair } from '../../src/node/set-up/repair.ts';
import { sharedCertsDue } from '../../src/node/set-up/shared-certs.ts';
import { checkSelection, covers } from '../../src/pipeline/plan.ts';
import { inStartOrder, KUBECONFIGS, LEAVES } from '../../src/pki/inventory.ts';
import { installedFiles } from '../../src/state/installed-files.ts';
import { caFingerprint, lockAndReadState, type NodeState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import type { JoinContext, MemberContext } from './context.ts';
import { essentialJoinPhases, joinWorkflow, LOCAL_JOIN_PHASES } from './workflow.ts';

export type JoinInput = Loaded & { join: JoinConfiguration };

export interface JoinResult {
  wasFinished: boolean;
  nodeName: string;
  role: 'control-plane' | 'worker';
}

const KEYS_OF_A_CONTROL_PLANE = inStartOrder([...LEAVES, ...KUBECONFIGS.filter(({ name }) => name !== 'super-admin')]);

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
  state: NodeState,
  mode?: SetupMode,
): Promise<FoundCluster> {
  const { join } = input;
  const own = await ownCluster(session, state);
  if (own && mode?.kind === 'repair') return knownCluster(session, join, mode.settings, own);
  if (own && !hasDiscovery(join)) return knownCluster(session, join, await knownSettings(session, state, 'join'), own);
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
  state: NodeState,
  mode: SetupMode | undefined,
  options: SetUpOptions,
): Omit<JoinContext, 'init'> {
  const { host } = session;
  const { join, origins } = input;
  const { journal } = state;
  const member = async (observer: Observer): Promise<MemberContext> => {
    const { settings, ...cluster } = await clusterOf(session, observer, input, state, mode);
    const owner = mode?.kind === 'repair' ? 'operator' : 'settings';
    const base = await createNodeContext(session, {
      settings,
      origins,
      journal,
      owner,
      keys: options.keys,
      resuming: mode?.kind === 'resume',
    });
    if (mode?.kind === 'start' && join.controlPlane)
      base.keys.prepare(keyAlgorithmOf(settings.cluster), KEYS_OF_A_CONTROL_PLANE);
    const key = join.controlPlane?.certificateKey;
    const sharedCerts = once((asker: Observer) =>
      sharedCertsDue(host, settings.cluster, key, () => cluster.bootstrap(asker)),
    );
    const isMade = mode ? mode.kind === 'repair' : ['finished', 'foreign'].includes(state.status);
    const peerFindings = once(async (asker: Observer) =>
      isControlPlane(settings) && !isMade
        ? checkPeerEncryption({ ...asker, host, settings, cluster, uploaded: await sharedCerts(asker) })
        : [],
    );
    const api = once(() => nodeClient(session, base));
    return { ...base, join, cluster, sharedCerts, peerFindings, api };
  };
  const preflight = preflightChoices(state, options);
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

  const state = await lockAndReadState(session);
  const { journal, status } = state;
  const own = status === 'resetting' || !state.node ? undefined : await ownCluster(session, state);
  if (own && (status !== 'foreign' || adopt)) await refuseOtherCluster(host, join, own, journal.data.run?.endpoint);
  const request = { command: 'join', settings: requestedSettings(session, input), origins, skipPhases, adopt } as const;
  const mode = phase === undefined ? await chooseSetupMode(session, request, state) : undefined;
  const isOwnRun = mode
    ? mode.kind !== 'repair'
    : status === 'clean' || (status === 'unfinished' && journal.data.run?.command === 'join');
  const context = {
    ...joinContext(session, input, state, mode, options),
    init: await session.initSystem(journal.data.initSystem),
  };

  const selection = { only: phase, skip: skipPhases.filter((name) => phase === undefined || !covers(name, phase)) };
  const initSystem = initSystemToRecord(host, state, options);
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
  if (mode?.kind === 'repair') {
    const local = [...LOCAL_JOIN_PHASES, ...(options.fix ? ['preflight'] : [])];
    await runRepair(session, {
      ...mode,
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
      if (!session.host.isPreview) await noteLeftMember(session, journal);
      throw error;
    }
  } else {
    const settings = async (): Promise<NodeSettings> => (await context.member(session)).settings;
    await withCopies(session, settings, phase, () => session.run(joinWorkflow, context, selection));
  }

  const { settings } = await context.member(session);
  if (mode) await notePodNetwork({ host, settings, report: session.report });
  return {
    wasFinished: mode?.kind === 'repair',
    nodeName: settings.node.name,
    role: isControlPlane(settings) ? 'control-plane' : 'worker',
  };
}
