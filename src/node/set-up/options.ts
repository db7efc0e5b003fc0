import { resolve } from 'node:path';
import type { Host } from '../../host/host.ts';
import type { InstallInput, InstallOptions } from '../../install/context.ts';
import { installInput } from '../../install/plan.ts';
import { isControlPlane, type NodeSettings } from '../../model/config.ts';
import type { KeyMaker } from '../../pki/key-maker.ts';
import { RECORDED_PHASES } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';

/** The flags of `init` and `join` that are not part of the configuration. */
export interface SetupOptions {
  /** The path of the phase to run alone. */
  phase?: string;
  fix?: boolean;
  adopt?: boolean;
  serial?: boolean;
  /** Absent without `--install`, or a flag that implies it. */
  install?: InstallOptions;
  /** A name, or the path of an adapter's file. */
  initSystem?: string;
  /** Lets tests that run the phases many times reuse keys. */
  keys?: KeyMaker;
}

export interface PreflightChoices {
  fix: boolean;
  installs?: boolean;
  checksOnly: boolean;
  /** The ports, manifests and data on the host belong to this node, so they are not conflicts. */
  resuming: boolean;
  finished: boolean;
}

export function preflightChoices(
  { status, node, journal }: NodeState,
  { fix = false, adopt = false, phase, install }: SetupOptions,
): PreflightChoices {
  // Phases run by name also write a journal, but preflight has then not checked for another cluster's files.
  const wasChecked = RECORDED_PHASES.hostChecked.some((name) => journal.data.run?.phases[name]);
  return {
    fix,
    installs: install !== undefined,
    checksOnly: phase !== undefined,
    resuming: status === 'foreign' ? adopt : node !== undefined || wasChecked,
    finished: status === 'finished',
  };
}

/** An adapter's path is made absolute, so that later commands find it from any directory. */
export function initSystemToRecord(
  { machine }: Host,
  { journal }: NodeState,
  { initSystem }: SetupOptions,
): string | undefined {
  if (initSystem === undefined) return journal.data.initSystem;
  return /[./]/.test(initSystem) ? resolve(machine.workingDirectory, initSystem) : initSystem;
}

export function installFor(host: Host, state: NodeState, options: SetupOptions, settings: NodeSettings): InstallInput {
  const { cluster, proxyEnvironment } = settings;
  const isNode = state.status === 'finished' || state.status === 'foreign';
  const initSystem = initSystemToRecord(host, state, options);
  const request = { cluster, proxyEnvironment, isWorker: !isControlPlane(settings), initSystem };
  return installInput(host, state.journal, { ...options.install, ...request, occasion: isNode ? 'node' : 'set-up' });
}
