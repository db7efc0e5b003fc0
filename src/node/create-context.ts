import { startWatching, type NodeWatch } from '../diagnosis/watch.ts';
import type { Context } from '../host/context.ts';
import type { NodeSettings } from '../model/config.ts';
import { KUBERNETES_DIR } from '../model/paths.ts';
import { createKeyMaker } from '../pki/key-maker.ts';
import { installedFiles } from '../state/installed-files.ts';
import type { NodeJournal } from '../state/journal.ts';
import type { Session } from '../state/session.ts';
import { createClients, type ClientSettings } from './clients.ts';
import type { FilesContext, NodeContext } from './context.ts';

type FilesOptions<Settings extends NodeSettings> = { settings: Settings } & Partial<
  Omit<FilesContext<Settings>, keyof Context>
>;

export function createFilesContext<Settings extends NodeSettings>(
  { host, progress, report, waiting }: Context,
  {
    settings,
    origins = [],
    keys,
    kubeconfigDir = KUBERNETES_DIR,
    overwrite = true,
    renewals = [],
    bindsKubeletClient,
  }: FilesOptions<Settings>,
): FilesContext<Settings> {
  keys ??= createKeyMaker(host.machine.cpus);
  return {
    host,
    progress,
    report,
    waiting,
    settings,
    origins,
    keys,
    kubeconfigDir,
    overwrite,
    renewals,
    bindsKubeletClient,
  };
}

interface NodeOptions<Input> extends Omit<ClientSettings, 'watch'> {
  input: Input;
  journal: NodeJournal;
  resuming: boolean;
  /** Whether this run starts the API server. If so, retried requests also watch it for failures. */
  startsApiServer?: boolean;
}

export async function createNodeContext<Input, Settings extends NodeSettings>(
  session: Session,
  options: FilesOptions<Settings> & NodeOptions<Input>,
): Promise<NodeContext<Input, Settings>> {
  const { input, journal, resuming, settings, startsApiServer } = options;
  const base = { ...createFilesContext(session, options), init: await session.initSystem(journal.data.initSystem) };
  let latest: Promise<NodeWatch> | undefined;
  const watch: NodeContext['watch'] = (since) => (latest = (!since?.fromNow && latest) || startWatching(base));
  return {
    ...base,
    ...createClients(base, settings, { ...options, watch: startsApiServer ? watch : undefined }),
    input,
    journal,
    resuming,
    watch,
    installed: installedFiles(session.host.files, journal),
    hasChanged: () => session.phases.some(({ status }) => status === 'changed'),
  };
}
