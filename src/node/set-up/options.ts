import { resolve } from 'node:path';
import type { Host } from '../../host/host.ts';
import type { KeyMaker } from '../../pki/key-maker.ts';
import type { NodeState } from '../../state/node-state.ts';

/** The flags of `init` and `join` that are no part of the configuration. */
export interface SetupOptions {
  /** The path of a phase that is asked for by name. */
  phase?: string;
  fix?: boolean;
  adopt?: boolean;
  /** A name, or the path of an adapter's file. */
  initSystem?: string;
  /** In place of fresh keys, for tests that run the phases many times over. */
  keys?: KeyMaker;
}

export interface PreflightChoices {
  fix: boolean;
  /** The ports, manifests and data on the host are this node's own. */
  resuming: boolean;
  finished: boolean;
}

export function preflightChoices(
  { status, node, journal }: NodeState,
  { fix = false, adopt = false }: SetupOptions,
): PreflightChoices {
  // Phases that were run by name leave a journal too, without anybody having looked for another cluster's files.
  const wasChecked = journal.data.run?.phases['preflight'] !== undefined;
  return {
    fix,
    resuming: status === 'foreign' ? adopt : node !== undefined || wasChecked,
    finished: status === 'finished',
  };
}

/** An adapter's file must be found again from any directory. */
export function initSystemToRecord(
  { machine }: Host,
  { journal }: NodeState,
  { initSystem }: SetupOptions,
): string | undefined {
  if (initSystem === undefined) return journal.data.initSystem;
  return /[./]/.test(initSystem) ? resolve(machine.workingDirectory, initSystem) : initSystem;
}
