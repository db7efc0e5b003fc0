import type { Host } from '../host/host.ts';
import type { Observer } from '../host/wait.ts';
import type { NodeSettings, Origin } from '../model/config.ts';
import type { KeyMaker } from '../pki/key-maker.ts';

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
