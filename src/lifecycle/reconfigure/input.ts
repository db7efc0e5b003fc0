// `reconfigure` accepts the file that the node was set up with, whether by `init` or by `join`.
import { conform } from '../../config/conform.ts';
import type { Documents } from '../../config/documents.ts';
import type { FlagValues } from '../../config/flags.ts';
import { INIT_KINDS, readInitDocuments, type LoadedInit } from '../../config/load-init.ts';
import { openConfiguration } from '../../config/open.ts';
import { find, put } from '../../config/reader/tree.ts';
import type { Host } from '../../host/host.ts';
import { readInstalledNode } from '../../state/installed-node.ts';
import { openJournal } from '../../state/journal.ts';

export interface LoadedReconfigure extends LoadedInit {
  /** Whether the node's own settings came from a JoinConfiguration. */
  isJoin: boolean;
  /** Whether the file sets this field, or sets its parent list or mapping to empty. */
  names(this: void, field: string): boolean;
}

const FROM_JOIN = {
  nodeRegistration: 'nodeRegistration',
  patches: 'patches',
  timeouts: 'timeouts',
  dryRun: 'dryRun',
  localAPIEndpoint: 'controlPlane.localAPIEndpoint',
};

async function hasJoined(host: Host): Promise<boolean> {
  if (host.machine.uid !== 0) return false;
  const [node, journal] = await Promise.all([readInstalledNode(host), openJournal(host.files)]);
  return node?.role === 'worker' || journal.data.run?.command === 'join';
}

/** The shared fields keep their line numbers, so that findings point at the user's file. */
function readJoinAsInit(documents: Documents): void {
  const [join, init] = [documents.open('JoinConfiguration'), documents.open('InitConfiguration')];
  conform(join);
  init.tree.entries.clear();
  for (const [field, path] of Object.entries(FROM_JOIN)) {
    const value = find(join.tree, path);
    if (value) put(init.tree, field, value);
  }
}

function namesField(documents: Documents, field: string): boolean {
  const [list = '', argument] = field.split(/(?<=xtraArgs)\./);
  return (['ClusterConfiguration', 'InitConfiguration'] as const).some((kind) => {
    const document = documents.open(kind);
    const found = find(document.tree, list.replace(/^patches\..*/, 'patches'));
    if (argument === undefined || (found?.type === 'list' && found.items.length === 0)) return found !== undefined;
    return document.origins().some((origin) => origin.field === field);
  });
}

export async function loadReconfigure(host: Host, flags: FlagValues): Promise<LoadedReconfigure> {
  const documents = await openConfiguration(host, flags['config'], [...INIT_KINDS, 'JoinConfiguration']);
  const has = (kind: 'InitConfiguration' | 'JoinConfiguration'): boolean => documents.find(kind) !== undefined;
  const isJoin = has('JoinConfiguration') && (!has('InitConfiguration') || (await hasJoined(host)));
  if (isJoin) readJoinAsInit(documents);
  return {
    ...(await readInitDocuments(host, documents, flags, { stores: true })),
    isJoin,
    names: (field) => namesField(documents, field),
  };
}
