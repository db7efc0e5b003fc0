import type { NodeWatch } from '../diagnosis/watch.ts';
import type { Observer } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import type { KubeClient } from '../kube/client.ts';
import type { NodeSettings, Origin } from '../model/config.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import type { KeyMaker } from '../pki/key-maker.ts';
import type { NodeJournal } from '../state/journal.ts';

/** What it takes to make a node's files. Every workflow's context extends it. */
export interface FilesContext<Settings extends NodeSettings = NodeSettings> {
  host: Host;
  settings: Settings;
  /** Where the user gave each value. */
  origins: Origin[];
  keys: KeyMaker;
  /** `/etc/kubernetes`, unless `--kubeconfig-dir` names another. */
  kubeconfigDir: string;
  /**
   * Whose word counts when a file differs from the settings. A finished node belongs to its `operator`: what is
   * missing is made again, and what differs is left alone with a note.
   */
  owner: 'settings' | 'operator';
}

export type FilesWork<Settings extends NodeSettings = NodeSettings> = FilesContext<Settings> & Observer;

/** What it takes to run a node's kubelet and pods. */
export interface NodeContext<Settings extends NodeSettings = NodeSettings> extends FilesContext<Settings> {
  init: InitSystem;
  journal: NodeJournal;
  installed: InstalledFiles;
  /** Whether an earlier attempt began this run, so that its processes may still be about. */
  resuming: boolean;
  /** Whether any phase of this run has changed something yet. */
  hasChanged(this: void): boolean;
  /** Only evidence from after the first call counts. `kubelet-start` makes that call, just before the start. */
  watch(this: void): Promise<NodeWatch>;
}

export type NodeWork<Settings extends NodeSettings = NodeSettings> = NodeContext<Settings> & Observer;

/** What it takes to change the cluster from a control plane. */
export interface ApiContext<Settings extends NodeSettings = NodeSettings> extends NodeContext<Settings> {
  /** The administrator's client, to this node's own API server. */
  api(this: void): Promise<KubeClient>;
}
