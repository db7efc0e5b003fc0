import { completeCluster } from '../../config/cluster-defaults.ts';
import { CLUSTER_FLAG_FIELDS, fieldsFromFlags } from '../../config/from-flags.ts';
import type { Background } from '../../diagnosis/checks/context.ts';
import type { Context, Observer } from '../../host/context.ts';
import type { InstallInput } from '../../install/context.ts';
import type { UploadedCerts } from '../../kube/uploaded-certs.ts';
import { isControlPlane, type JoinConfiguration, type Loaded, type NodeSettings } from '../../model/config.ts';
import type { Finding } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { proxyVariables } from '../../model/proxy.ts';
import { keyAlgorithmOf, NEWEST_TESTED } from '../../model/releases.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { select, stepsToRun } from '../../pipeline/plan.ts';
import { inStartOrder, KUBECONFIGS, LEAVES } from '../../pki/inventory.ts';
import { createKeyMaker } from '../../pki/key-maker.ts';
import { installedFiles } from '../../state/installed-files.ts';
import { caFingerprint, lockAndReadState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import { checkPatches } from '../check-patches.ts';
import type { NodeContext } from '../context.ts';
import { createNodeContext } from '../create-context.ts';
import { prepareServingKeys } from '../kubelet/self-signed.ts';
import { findCluster, hasDiscovery, knownCluster, ownCluster, type FoundCluster } from './find-cluster.ts';
import { withHostDefaults } from './host-defaults.ts';
import { knownSettings } from './known-settings.ts';
import { refuseOtherCluster } from './membership.ts';
import { chooseSetupMode } from './mode.ts';
import { installFor, preflightChoices, type PreflightChoices, type SetupOptions } from './options.ts';
import { checkPeerEncryption } from './peer-encryption.ts';
import type { Setup, SetupIntent } from './setup.ts';
import { fetchMissingSharedCerts } from './shared-certs.ts';

export type LoadedJoin = Loaded & { join: JoinConfiguration };

export interface JoinInput {
  join: JoinConfiguration;
  install: InstallInput;
  cluster: Omit<FoundCluster, 'settings'>;
  sharedCerts(this: void, observer: Observer): Promise<UploadedCerts>;
  /** How this node's encryption at rest would differ from its peers'. Empty on a worker, or if already set up. */
  peerFindings(this: void, observer: Observer): Promise<Finding[]>;
  /** Absent if preflight has to finish its work itself. */
  background?: Background;
}

/** A joining node does not know its settings until it has found its cluster. */
export interface JoinContext
  extends Context, Pick<NodeContext, 'origins' | 'init' | 'installed'>, Pick<JoinInput, 'background'> {
  join: JoinConfiguration;
  preflight: PreflightChoices;
  /** Discovery runs on the first call, so that each phase can also run alone. */
  discover(this: void, observer: Observer): Promise<NodeContext<JoinInput>>;
}

/** A joining control plane needs these two keys first, to query the cluster and its etcd members. */
const TO_JOIN_ETCD = ['admin', 'etcd-healthcheck-client'];
const JOIN_KEYS = inStartOrder(
  [...LEAVES, ...KUBECONFIGS.filter(({ name }) => name !== 'super-admin')].map(({ name, neededBy }) => ({
    name,
    neededBy: TO_JOIN_ETCD.includes(name) ? 'etcd' : neededBy,
  })),
);

/** The cluster-wide settings are defaults until discovery replaces them. */
function requestedSettings({ host }: Session, { join, origins }: LoadedJoin): NodeSettings {
  const { nodeRegistration, controlPlane, patches, timeouts } = join;
  const own = {
    node: nodeRegistration,
    localAPIEndpoint: controlPlane?.localAPIEndpoint,
    patchesDirectory: patches?.directory,
    proxyEnvironment: proxyVariables(host.machine.environment),
    // Only the first node knows which cluster fields came from flags, so assume that any may have.
    fieldsFromFlags: [...fieldsFromFlags(origins), ...CLUSTER_FLAG_FIELDS],
  };
  return { cluster: completeCluster({}, NEWEST_TESTED), kubelet: {}, proxy: {}, ...own, timeouts };
}

type JoinSetup = Pick<Setup<JoinContext>, 'request' | 'state' | 'mode'> & Pick<JoinInput, 'background'>;

/** A node that is already set up knows its cluster, and so needs no valid token. */
async function clusterOf(
  session: Session,
  context: Context,
  join: JoinConfiguration,
  { request, state, mode }: JoinSetup,
): Promise<FoundCluster> {
  const own = await ownCluster(context, state);
  if (own && mode.kind === 'repair') return knownCluster(context, join, mode.settings, own);
  if (own && !hasDiscovery(join)) return knownCluster(context, join, await knownSettings(context, state, 'join'), own);
  const found = await findCluster(context, join, request.settings, own);
  return { ...found, settings: await withHostDefaults(session, found.settings, state, found.server) };
}

async function joiningNode(
  session: Session,
  join: JoinConfiguration,
  { request, state, mode, background }: JoinSetup,
  { settings, ...cluster }: FoundCluster,
): Promise<NodeContext<JoinInput>> {
  const { host } = session;
  const sharedCerts = once((observer: Observer) =>
    fetchMissingSharedCerts(host, settings.cluster, join.controlPlane?.certificateKey, () =>
      cluster.bootstrap(observer),
    ),
  );
  const isSetUp =
    mode.kind === 'repair' || (mode.kind === 'overwrite' && ['finished', 'foreign'].includes(state.status));
  const peerFindings = once(async (observer: Observer) =>
    isControlPlane(settings) && !isSetUp
      ? checkPeerEncryption({ ...observer, host, settings, cluster, uploaded: await sharedCerts(observer) })
      : [],
  );
  const context = await createNodeContext(session, {
    settings,
    origins: request.origins,
    keys: request.keys,
    journal: state.journal,
    input: {
      join,
      install: installFor(host, state, request, settings),
      cluster,
      sharedCerts,
      peerFindings,
      background,
    },
    overwrite: mode.kind !== 'repair',
    resuming: mode.kind === 'resume',
    bindsKubeletClient: !isSetUp,
    startsApiServer: true,
  });
  if (mode.kind === 'start' && join.controlPlane) {
    context.keys.prepare(keyAlgorithmOf(settings.cluster), JOIN_KEYS);
  }
  return context;
}

/** Decides what `nodeboot join`, or one phase of it, does on this host. It takes the lock, and changes nothing. */
export async function prepareJoin(
  session: Session,
  workflow: Workflow<JoinContext>,
  loaded: LoadedJoin,
  options: SetupOptions,
): Promise<Setup<JoinContext>> {
  const { host, progress, report, waiting } = session;
  const { join, origins } = loaded;
  const { skipPhases } = join;
  const selection = {
    ...select(workflow, options.phase, skipPhases, origins),
    omit: options.install ? [] : ['install'],
  };
  (await checkPatches(host, join.patches?.directory)).forEach(report);

  const state = await lockAndReadState(session);
  const { journal, status } = state;
  const own = status === 'resetting' || !state.node ? undefined : await ownCluster(session, state);
  if (own && (status !== 'foreign' || options.adopt))
    await refuseOtherCluster(host, join, own, journal.data.run?.endpoint);
  const request = {
    ...options,
    command: 'join',
    settings: requestedSettings(session, loaded),
    origins,
    skipPhases,
    keys: options.keys ?? createKeyMaker(host.machine.cpus),
  } as const;
  const mode = await chooseSetupMode(session, request, state);
  if (mode.kind === 'start') prepareServingKeys(request.keys);
  const isNewWorker = mode.kind === 'start' && !join.controlPlane && !host.isPreview;
  const isAwaited = stepsToRun(workflow, selection).some(({ path }) => path === 'wait-kube-proxy');
  // --fix restarts containerd only if no container is left.
  const background = isNewWorker && isAwaited && !options.fix && !options.serial ? {} : undefined;
  const setup = { request, state, mode, background };

  const discover = once(async (observer: Observer) =>
    joiningNode(session, join, setup, await clusterOf(session, { ...observer, host }, join, setup)),
  );
  const intent = async (observer: Observer): Promise<SetupIntent> => {
    const { settings, input } = await discover(observer);
    const { server, ca } = input.cluster;
    const endpoint = join.discovery.bootstrapToken?.apiServerEndpoint;
    return { run: { command: 'join', skipPhases, endpoint, server }, settings, caFingerprint: caFingerprint(ca) };
  };
  const init = await session.initSystem(journal.data.initSystem);
  const ofHost = { init, installed: installedFiles(host.files, journal), preflight: preflightChoices(state, options) };
  const context = { host, progress, report, waiting, ...ofHost, join, origins, discover, background };
  return { ...setup, selection, context, intent };
}
