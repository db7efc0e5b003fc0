import { fieldsFromFlags } from '../../config/from-flags.ts';
import type { LoadedInit } from '../../config/load-init.ts';
import type { InstallInput } from '../../install/context.ts';
import { connect } from '../../kube/connect.ts';
import type { JoinFields } from '../../kube/join-command.ts';
import { generateCertificateKey } from '../../kube/sealing.ts';
import { generateToken, splitToken, type TokenSpec } from '../../kube/tokens.ts';
import type { AddOn } from '../../model/add-on.ts';
import { podNetworkOf, type ControlPlaneSettings, type NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import { KUBELET_CLIENT_PEM } from '../../model/paths.ts';
import { keyAlgorithmOf } from '../../model/releases.ts';
import type { Workflow } from '../../pipeline/phase.ts';
import { covers, select, stepsToRun, withImpliedSkips } from '../../pipeline/plan.ts';
import { AUTHORITIES, inStartOrder, KUBECONFIGS, LEAVES, SERVICE_ACCOUNT_KEY } from '../../pki/inventory.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { currentSettings, RETRY_MS } from '../../state/current-settings.ts';
import type { JournalData } from '../../state/journal.ts';
import { lockAndReadState, type NodeState } from '../../state/node-state.ts';
import { proxyOnDisk } from '../../state/proxy-on-disk.ts';
import type { Session } from '../../state/session.ts';
import { checkPatches } from '../check-patches.ts';
import type { ControlPlaneContext } from '../context.ts';
import { createNodeContext } from '../create-context.ts';
import { prepareServingKeys } from '../kubelet/self-signed.ts';
import { withHostDefaults } from './host-defaults.ts';
import { settingsUnknown } from './known-settings.ts';
import { chooseSetupMode } from './mode.ts';
import { installFor, preflightChoices, type PreflightChoices, type SetupOptions } from './options.ts';
import type { Setup, SetupIntent } from './setup.ts';

export interface InitOptions extends SetupOptions {
  uploadCerts?: boolean;
  kubeconfig?: string;
  kubeconfigDir?: string;
}

export interface InitInput {
  preflight: PreflightChoices;
  install: InstallInput;
  addOn?: AddOn;
  tokens: TokenSpec[];
  /** The tokens that the join command may show. */
  tokenIds: string[];
  /** Absent without `--upload-certs`. */
  certificateKey?: string;
  /** From `--kubeconfig`. */
  kubeconfig?: string;
  /** What `show-join-command` found, which the command prints. Control planes can join only with an endpoint. */
  result: { join?: JoinFields; hasEndpoint?: boolean };
}

const INIT_KEYS = inStartOrder([...Object.values(AUTHORITIES), SERVICE_ACCOUNT_KEY, ...LEAVES, ...KUBECONFIGS]);
/** Fields that affect only this run, and not how the node is configured. */
const RUN_ONLY_FIELDS =
  /^(bootstrapTokens|certificateKey|timeouts|skipPhases|dryRun|nodeRegistration\.ignorePreflightErrors)/;

function isGiven({ origins }: LoadedInit): boolean {
  return origins.some(({ field }) => !RUN_ONLY_FIELDS.test(field));
}

/** As in kubeadm, a skipped addon is stored as disabled, so that no upgrade installs it. */
export function requestedSettings(loaded: LoadedInit): ControlPlaneSettings {
  const { init, cluster, kubelet, proxy, nodeboot, proxyEnvironment, origins } = loaded;
  const disabledIf = (path: string): { disabled?: true } =>
    init.skipPhases.some((name) => covers(name, path)) ? { disabled: true } : {};
  return {
    cluster: {
      ...cluster,
      dns: { ...cluster.dns, ...disabledIf('addon/coredns') },
      proxy: { ...cluster.proxy, ...disabledIf('addon/kube-proxy') },
    },
    kubelet,
    proxy,
    nodeboot,
    node: init.nodeRegistration,
    localAPIEndpoint: init.localAPIEndpoint,
    patchesDirectory: init.patches?.directory,
    proxyEnvironment,
    fieldsFromFlags: fieldsFromFlags(origins),
    timeouts: init.timeouts,
  };
}

/** Secrets that the user did not give are generated once, and reused when the run is resumed. */
function secretsOf(
  { init }: LoadedInit,
  kept: JournalData['secrets'],
  uploadCerts: boolean,
): { tokens: TokenSpec[]; certificateKey?: string; generated: JournalData['secrets'] } {
  const generate = (index: number): string => kept?.tokens?.[index] ?? generateToken();
  const unset = init.bootstrapTokens.filter(({ token }) => !token);
  const tokens = unset.map((_token, index) => generate(index));
  const certificateKey =
    uploadCerts && !init.certificateKey ? (kept?.certificateKey ?? generateCertificateKey()) : undefined;
  return {
    tokens: init.bootstrapTokens.map((spec) => ({ ...spec, token: spec.token ?? tokens[unset.indexOf(spec)] ?? '' })),
    certificateKey: uploadCerts ? (init.certificateKey ?? certificateKey) : undefined,
    generated: { tokens, certificateKey },
  };
}

/** Away from a node, or without root, nothing says what the cluster's add-ons and kubelets were given. */
async function refuseDefaults(session: Session, kubeconfig: string): Promise<void> {
  if (!(await readStoredSettings(await connect(session, kubeconfig, { mustAnswer: true, timeoutMs: RETRY_MS }))))
    return;
  throw refused('settings-unknown', "The cluster has a configuration, which this phase's defaults would undo.", {
    remedies: [advice('Give the configuration with --config, or run this as root on a control-plane node.')],
  });
}

/** A phase that is given no settings uses the node's current ones, since defaults would undo them. */
async function settingsForPhase(
  session: Session,
  loaded: LoadedInit,
  state: NodeState,
  { kubeconfig, needsNoSettings }: { kubeconfig?: string; needsNoSettings: boolean },
): Promise<NodeSettings> {
  const requested = await withHostDefaults(session, requestedSettings(loaded), state);
  const { node, journal } = state;
  if (!node && kubeconfig && !needsNoSettings && !isGiven(loaded)) await refuseDefaults(session, kubeconfig);
  // An unfinished run accepts a corrected configuration, including this shell's proxy variables.
  if (node?.role !== 'control-plane' || (state.status === 'unfinished' && isGiven(loaded))) return requested;
  if (isGiven(loaded)) {
    const hasProxy = Object.keys(loaded.proxyEnvironment).some((name) => /^https?_/i.test(name));
    const own =
      journal.data.settings?.proxyEnvironment ?? (await proxyOnDisk(session.host.files, node, loaded.cluster));
    return hasProxy ? requested : { ...requested, proxyEnvironment: own };
  }
  const { source, settings } = await currentSettings(session, node, journal, kubeconfig);
  if (source !== 'files') return { ...settings, timeouts: requested.timeouts };
  // Until the kubelet has a certificate, the node is still being set up phase by phase from these same defaults.
  if (needsNoSettings || !(await session.host.files.exists(KUBELET_CLIENT_PEM))) return requested;
  throw settingsUnknown('init');
}

function idsOf(tokens: { token?: string }[]): string[] {
  return tokens.flatMap(({ token }) => (token ? splitToken(token).id : []));
}

/** Decides what `nodeboot init`, or one phase of it, does on this host. It takes the lock, and changes nothing. */
export async function prepareInit(
  session: Session,
  workflow: Workflow<ControlPlaneContext<InitInput>>,
  loaded: LoadedInit,
  options: InitOptions,
): Promise<Setup<ControlPlaneContext<InitInput>>> {
  const { origins, init } = loaded;
  const requested = requestedSettings(loaded);
  const selection = select(workflow, options.phase, init.skipPhases, origins);
  const skipPhases = withImpliedSkips(workflow, init.skipPhases);
  (await checkPatches(session.host, requested.patchesDirectory, requested)).forEach(session.report);

  const state = await lockAndReadState(session);
  const { journal } = state;
  const request = { ...options, command: 'init', settings: requested, origins, skipPhases } as const;
  const mode = await chooseSetupMode(session, request, state);
  const isRepair = mode.kind === 'repair';
  let chosen: NodeSettings = isRepair ? mode.settings : await withHostDefaults(session, requested, state);
  if (options.phase !== undefined) {
    const needsNoSettings = stepsToRun(workflow, selection).every(({ step }) => step.needsNoSettings);
    chosen = await settingsForPhase(session, loaded, state, { ...options, needsNoSettings });
  }
  const settings = { ...chosen, localAPIEndpoint: chosen.localAPIEndpoint ?? requested.localAPIEndpoint };

  const { tokens, certificateKey, generated } = secretsOf(loaded, journal.data.secrets, options.uploadCerts ?? false);
  const isSetUp = isRepair || mode.kind === 'overwrite';
  const tokenIds = isSetUp ? [...idsOf(init.bootstrapTokens), ...(journal.data.run?.tokenIds ?? [])] : idsOf(tokens);
  const preflight = preflightChoices(state, options);
  const context = await createNodeContext(session, {
    ...options,
    settings,
    origins,
    journal,
    input: {
      preflight,
      install: installFor(session.host, state, options, settings),
      addOn: loaded.addOn,
      tokens,
      tokenIds,
      certificateKey: isRepair ? undefined : certificateKey,
      kubeconfig: options.kubeconfig,
      result: {},
    },
    overwrite: !isRepair,
    resuming: mode.kind === 'resume',
    createsCluster: !isRepair,
    bindsKubeletClient:
      !isRepair && stepsToRun(workflow, selection).some(({ path }) => path === 'upload-config/kubeadm'),
    startsApiServer: options.kubeconfig === undefined,
  });
  // Keys are generated during preflight, and stay in memory until it has passed.
  if (mode.kind === 'start') {
    prepareServingKeys(context.keys);
    context.keys.prepare(keyAlgorithmOf(settings.cluster), INIT_KEYS);
  }

  const run = { command: 'init', skipPhases, tokenIds } as const;
  const omit = [
    ...(options.install ? [] : ['install']),
    ...(podNetworkOf(settings) ? [] : ['pod-network']),
    ...(settings.nodeboot?.virtualAddress ? [] : ['virtual-address']),
  ];
  const intent = async (): Promise<SetupIntent> => ({ run, settings, secrets: generated });
  return { request, state, mode, selection: { ...selection, omit }, context, intent };
}
