import type { LoadedInit } from '../../src/config/load-init.ts';
import { runPreflight } from '../../src/diagnosis/preflight.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { createNodeContext } from '../../src/node/create-context.ts';
import { withHostDefaults } from '../../src/node/set-up/host-defaults.ts';
import { requestedSettings, type InitInput } from '../../src/node/set-up/init.ts';
import { installFor, preflightChoices, type SetupOptions } from '../../src/node/set-up/options.ts';
import { checkPatches } from '../../src/node/check-patches.ts';
import { plannedPods } from '../../src/node/static-pod.ts';
import type { Step, Workflow } from '../../src/pipeline/phase.ts';
import { readNodeState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { installPhase, onNode } from '../install/steps.ts';

export const ROLES = ['first-control-plane', 'control-plane', 'worker'] as const;
export type PreflightRole = (typeof ROLES)[number];

type PreflightInput = Pick<InitInput, 'preflight' | 'install' | 'addOn'> & { command: 'init' | 'join' };

const checkStep: Step<NodeContext<PreflightInput>> = {
  name: 'preflight',
  summary: 'Check the host',
  isCheck: true,
  after: ['install'],
  async run(context) {
    const { host, settings, origins, init, installed } = context;
    const { command, preflight, addOn } = context.input;
    const { node, localAPIEndpoint, patchesDirectory } = settings;
    const subject = { node, localAPIEndpoint, patchesDirectory, cluster: settings, origins, init, installed };
    const pods = await plannedPods(host, settings);
    return runPreflight(context, { command, stage: 'all', pods, addOn, ...subject, ...preflight });
  },
};

const preflightWorkflow: Workflow<NodeContext<PreflightInput>> = {
  command: 'preflight',
  phases: [onNode<PreflightInput>(installPhase), checkStep],
};

/** The session's host must be a preview. */
export async function previewSetup(
  session: Session,
  loaded: LoadedInit,
  options: SetupOptions & { role: PreflightRole },
): Promise<void> {
  const { role, install } = options;
  const state = await readNodeState(session);
  const { localAPIEndpoint, ...requested } = requestedSettings(loaded);
  const forRole = role === 'worker' ? requested : { ...requested, localAPIEndpoint };
  const settings = await withHostDefaults(session, forRole, state);
  (await checkPatches(session.host, settings.patchesDirectory, settings)).forEach(session.report);
  const input: PreflightInput = {
    command: role === 'first-control-plane' ? 'init' : 'join',
    preflight: preflightChoices(state, options),
    install: installFor(session.host, state, options, settings),
    addOn: loaded.addOn,
  };
  const { origins } = loaded;
  const context = await createNodeContext(session, {
    settings,
    origins,
    journal: state.journal,
    input,
    resuming: false,
  });
  await session.run(preflightWorkflow, context, { omit: install ? [] : ['install'] });
}
