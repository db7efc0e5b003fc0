import type { NodeWatch } from '../diagnosis/watch.ts';
import type { Context } from '../host/context.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings, type Origin } from '../model/config.ts';
import { skipped } from '../model/outcome.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import { extend, wrapped, type Phase } from '../pipeline/phase.ts';
import type { KeyMaker } from '../pki/key-maker.ts';
import type { NodeJournal } from '../state/journal.ts';
import type { Renewal } from './certificates/renew.ts';
import type { Clients } from './clients.ts';

/** Enough to write a node's files. It needs no installed node, so certificates can be generated anywhere. */
export interface FilesContext<Settings extends NodeSettings = ControlPlaneSettings> extends Context {
  settings: Settings;
  /** Where the user gave each value. */
  origins: Origin[];
  keys: KeyMaker;
  /** `/etc/kubernetes`, unless `--kubeconfig-dir` names another. */
  kubeconfigDir: string;
  /** Whether to replace a file that differs from the settings. See `mayReplace`. */
  overwrite: boolean;
  /** The certificates to renew, even if they are still valid. */
  renewals: Renewal[];
  /** Whether this run sees to the binding that lets the API server reach kubelets. */
  bindsKubeletClient?: boolean;
}

/** The context of every phase that works on a node. `input` is whatever its command adds. */
export interface NodeContext<Input = unknown, Settings extends NodeSettings = NodeSettings>
  extends FilesContext<Settings>, Clients {
  input: Input;
  init: InitSystem;
  journal: NodeJournal;
  installed: InstalledFiles;
  /** Whether this run resumes an earlier attempt, whose processes may still be running. */
  resuming: boolean;
  /** Whether any phase of this run has changed something yet. */
  hasChanged(this: void): boolean;
  /** Watches the node for causes of failure, from the first call or the last one with `fromNow`. */
  watch(this: void, options?: { fromNow: boolean }): Promise<NodeWatch>;
}

export type ControlPlaneContext<Input = unknown> = NodeContext<Input, ControlPlaneSettings>;

/** Skips the phase on a worker. */
export function onControlPlane<Input>(phase: Phase<ControlPlaneContext<Input>>): Phase<NodeContext<Input>> {
  return wrapped<NodeContext<Input>, ControlPlaneContext<Input>>(
    extend(phase, { controlPlaneOnly: true }),
    async ({ settings, ...context }, run) =>
      isControlPlane(settings) ? run({ ...context, settings }) : skipped('this node is a worker'),
  );
}
