import { fieldsFromFlags } from '../../src/config/from-flags.ts';
import type { LoadedInit } from '../../src/config/load-init.ts';
import { generateCertificateKey } from '../../src/kube/sealing.ts';
import { generateToken, splitToken, type TokenSpec } from '../../src/kube/tokens.ts';
import type { ControlPlaneSettings, NodeSettings } from '../../src/model/config.ts';
import { once } from '../../src/model/once.ts';
import { KUBELET_CLIENT_PEM } from '../../src/model/paths.ts';
import { keyAlgorithmOf } from '../../src/model/releases.ts';
import { adminClient } from '../../src/node/admin-api.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import { withCopies } from '../../src/node/copies.ts';
import { createNodeContext } from '../../src/node/create-context.ts';
import { notePodNetwork } from '../../src/node/pod-network.ts';
import { settingsUnknown } from '../../src/node/set-up/known-settings.ts';
import { chooseSetupMode } from '../../src/node/set-up/mode.ts';
import { initSystemToRecord, preflightChoices, type SetUpOptions } from '../../src/node/set-up/options.ts';
import { runRecorded } from '../../src/node/set-up/recorded-run.ts';
import { runRepair } from '../../src/node/set-up/repair.ts';
import { checkSelection, covers } from '../../src/pipeline/plan.ts';
import { AUTHORITIES, inStartOrder, KUBECONFIGS, LEAVES, SERVICE_ACCOUNT_KEY } from '../../src/pki/inventory.ts';
import { currentSettings } from '../../src/state/current-settings.ts';
import type { JournalData } from '../../src/state/journal.ts';
import { lockAndReadState, type NodeState } from '../../src/state/node-state.ts';
import { proxyOnDisk } from '../../src/state/proxy-on-disk.ts';
import type { Session } from '../../src/state/session.ts';
import type { JoinCommands } from './show-join-command.ts';
import { ESSENTIAL_INIT_PHASES, initWorkflow, LOCAL_INIT_PHASES, type InitContext } from './workflow.ts';

export interface InitOptions extends SetUpOptions {
  uploadCerts?: boolean;
  kubeconfig?: string;
  kubeconfigDir?: string;
}

export interface InitResult {
  /** Whether the node was finished before this run. */
  wasFinished: boolean;
  joinCommands: JoinCommands;
  tokens: string[];
  certificateKey?: string;
}

const KEYS_OF_A_CLUSTER = inStartOrder([...Object.values(AUTHORITIES), SERVICE_ACCOUNT_KEY, ...LEAVES, ...KUBECONFIGS]);
/** What a phase takes from the command line without the node being any different for it. */
const INCIDENTAL =
  /^(bootstrapTokens|certificateKey|timeouts|skipPhases|dryRun|nodeRegistration\.ignorePreflightErrors)/;

/** These make nothing from the cluster's settings. */
const NEEDS_NO_SETTINGS = /^(wait-|kubelet-finalize|preflight)/;

function isGiven({ origins }: LoadedInit): boolean {
  return origins.some(({ field }) => !INCIDENTAL.test(field));
}

/** An addon that is skipped is stored as disabled, as kubeadm does, so that no upgrade brings it in. */
export function requestedSettings(input: LoadedInit): ControlPlaneSettings {
  const { init, cluster, kubelet, proxy, proxyEnvironment, origins } = input;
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
    node: init.nodeRegistration,
    localAPIEndpoint: init.localAPIEndpoint,
    patchesDirectory: init.patches?.directory,
    proxyEnvironment,
    fieldsFromFlags: fieldsFromFlags(origins),
    timeouts: init.timeouts,
  };
}

/** Those that the user did not give are generated once, and are the same in each attempt. */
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

/** A phase that is given no settings works from the node's own, not from defaults that would undo them. */
async function settingsForPhase(
  session: Session,
  input: LoadedInit,
  state: NodeState,
  { phase = '', kubeconfig }: InitOptions,
): Promise<NodeSettings> {
  const requested = requestedSettings(input);
  const { node, journal } = state;
  // An attempt that has not finished takes a corrected configuration, and the proxy of this shell with it.
  if (node?.role !== 'control-plane' || (state.status === 'unfinished' && isGiven(input))) return requested;
  if (isGiven(input)) {
    const hasProxy = Object.keys(input.proxyEnvironment).some((name) => /^https?_/i.test(name));
    const own = journal.data.settings?.proxyEnvironment ?? (await proxyOnDisk(session.host.files, node, input.cluster));
    return hasProxy ? requested : { ...requested, proxyEnvironment: own };
  }
  const { source, settings } = await currentSettings(session, node, journal, kubeconfig);
  if (source !== 'files') return { ...settings, timeouts: requested.timeouts };
  // Before its kubelet has a certificate, the node is still being made, one phase at a time, from these same defaults.
  if (NEEDS_NO_SETTINGS.test(phase) || !(await session.host.files.exists(KUBELET_CLIENT_PEM))) return requested;
  throw settingsUnknown('init');
}

/** A script for kubeadm that skips its one wait knows nothing of nodeboot's others, and expects no wait at all. */
function withOwnWaits(skipPhases: string[]): string[] {
  const waits = skipPhases.includes('wait-control-plane') ? ['wait-kube-proxy', 'wait-endpoint'] : [];
  return [...new Set([...skipPhases, ...waits])];
}

/** `nodeboot init`, or one phase of it. */
export async function runInit(session: Session, input: LoadedInit, options: InitOptions): Promise<InitResult> {
  const { host } = session;
  const { origins } = input;
  const skipPhases = withOwnWaits(input.init.skipPhases);
  const { phase, kubeconfig, kubeconfigDir, keys } = options;
  const requested = requestedSettings(input);
  checkSelection(initWorkflow, { only: phase, skip: skipPhases }, origins);
  (await checkPatches(host, requested.patchesDirectory, requested)).forEach(session.report);

  const state = await lockAndReadState(session);
  const { journal, status } = state;
  const request = { command: 'init', settings: requested, origins, skipPhases, adopt: options.adopt ?? false } as const;
  const mode = phase === undefined ? await chooseSetupMode(session, request, state) : undefined;
  const repair = mode?.kind === 'repair' ? mode : undefined;
  const chosen = repair?.settings ?? (mode ? requested : await settingsForPhase(session, input, state, options));
  const settings = { ...chosen, localAPIEndpoint: chosen.localAPIEndpoint ?? requested.localAPIEndpoint };
  const isOwnRun = mode
    ? !repair
    : status === 'clean' || (status === 'unfinished' && journal.data.run?.command === 'init');

  const { tokens, certificateKey, generated } = secretsOf(input, journal.data.secrets, options.uploadCerts ?? false);
  const idsOf = (specs: { token?: string }[]): string[] =>
    specs.flatMap(({ token }) => (token ? splitToken(token).id : []));
  const tokenIds = isOwnRun
    ? idsOf(tokens)
    : [...idsOf(input.init.bootstrapTokens), ...(journal.data.run?.tokenIds ?? [])];
  const owner = repair ? 'operator' : 'settings';
  const base = await createNodeContext(session, {
    settings,
    origins,
    journal,
    owner,
    kubeconfigDir,
    keys,
    resuming: mode?.kind === 'resume',
  });
  const context: InitContext = {
    ...base,
    api: once(async () =>
      adminClient(session, settings, {
        kubeconfig,
        founding: !repair,
        watch: (await base.watch()).over(['kube-apiserver']),
      }),
    ),
    preflight: preflightChoices(state, options),
    tokens,
    tokenIds,
    certificateKey: repair ? undefined : certificateKey,
    joinCommands: {},
  };
  // They are made while preflight runs, and are only in memory until it has passed.
  if (mode?.kind === 'start') context.keys.prepare(keyAlgorithmOf(settings.cluster), KEYS_OF_A_CLUSTER);

  // A phase that is asked for by name runs, whatever the file's skipPhases say of it.
  const selection = { only: phase, skip: skipPhases.filter((name) => phase === undefined || !covers(name, phase)) };
  if (repair) {
    const local = [...LOCAL_INIT_PHASES, ...(options.fix ? ['preflight'] : [])];
    const initSystem = initSystemToRecord(host, state, options);
    await runRepair(session, {
      ...repair,
      workflow: initWorkflow,
      context,
      journal,
      local,
      skip: skipPhases,
      initSystem,
    });
  } else if (isOwnRun) {
    const run = { command: 'init', skipPhases, tokenIds } as const;
    const intent = { run, settings, secrets: generated, initSystem: initSystemToRecord(host, state, options) };
    await runRecorded(session, {
      workflow: initWorkflow,
      context,
      selection,
      journal,
      essential: ESSENTIAL_INIT_PHASES,
      intent: async () => intent,
    });
  } else
    await withCopies(
      session,
      async () => settings,
      phase,
      () => session.run(initWorkflow, context, selection),
    );

  if (mode) await notePodNetwork({ host, settings, report: session.report });
  return {
    wasFinished: !!repair,
    joinCommands: context.joinCommands,
    tokens: tokens.map(({ token }) => token),
    certificateKey: context.certificateKey,
  };
}
