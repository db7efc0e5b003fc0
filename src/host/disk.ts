export interface Owner {
  uid: number;
  gid: number;
}

export interface FileInfo {
  type: 'file' | 'directory' | 'symlink' | 'socket' | 'other';
  /** Permission bits only. */
  mode: number;
  owner: Owner;
  size: number;
  modifiedMs: number;
  inode: number;
}

export interface DiskSpace {
  totalBytes: number;
  freeBytes: number;
  totalInodes: number;
  freeInodes: number;
}

export type Content = string | Uint8Array | AsyncIterable<Uint8Array>;

/**
 * System calls on files, one per method, with no guarantee that a change survives a power failure.
 * `Files` adds that guarantee. A preview or a test replaces this layer.
 */
export interface Disk {
  read(path: string): Promise<Buffer>;
  readRange(path: string, offset: number, length: number): Promise<Buffer>;
  stat(path: string): Promise<FileInfo>;
  lstat(path: string): Promise<FileInfo>;
  list(directory: string): Promise<string[]>;
  readLink(path: string): Promise<string>;
  realPath(path: string): Promise<string>;
  space(path: string): Promise<DiskSpace>;
  /** Whether this process could open the path for writing. */
  writable(path: string): Promise<boolean>;

  /** Fails if the path exists. The file has its mode from the first byte. */
  create(path: string, content: Content, mode: number): Promise<void>;
  /** Creates the file if it is absent. What arrived before an error stays. */
  append(path: string, content: AsyncIterable<Uint8Array>): Promise<void>;
  /** Writes into an existing file, which is the only way under /proc and /sys. */
  overwrite(path: string, content: string): Promise<void>;
  makeDirectory(path: string, mode: number): Promise<void>;
  symlink(target: string, path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  chmod(path: string, mode: number): Promise<void>;
  chown(path: string, owner: Owner): Promise<void>;
  unlink(path: string): Promise<void>;
  removeDirectory(path: string): Promise<void>;
  /** Makes a file's content, or a directory's entries, durable. */
  sync(path: string): Promise<void>;
}
