/**
 * Files outside Kubernetes' own directories: services, and the settings that `--fix` edits. Each is noted in the
 * journal before it is touched, with a copy of what was there. One that was edited since is copied too, before it is
 * overwritten or removed.
 */
export interface InstalledFiles {
  /** Writes the file. `copy` is where an existing file was saved, and is returned only by the call that saved it. */
  install(path: string, content: string, mode: number): Promise<{ changed: boolean; copy?: string }>;
  /** Whether nodeboot installed a file at this path. */
  owns(path: string): boolean;
  /** Removes an installed file and restores the one that it replaced. Any other file is left alone. */
  uninstall(path: string): Promise<boolean>;
}
