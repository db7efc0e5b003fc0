import { startWatching } from '../diagnosis/watch.ts';
import type { NodeSettings } from '../model/config.ts';
import { once } from '../model/once.ts';
import { KUBERNETES_DIR } from '../model/paths.ts';
import { createKeyMaker } from '../pki/key-maker.ts';
import { installedFiles } from '../state/installed-files.ts';
import type { Session } from '../state/session.ts';
import type { NodeContext } from './context.ts';

type Given<Settings extends NodeSettings> = Pick<NodeContext<Settings>, 'settings' | 'origins' | 'journal' | 'owner'> &
  Partial<Pick<NodeContext<Settings>, 'resuming' | 'kubeconfigDir' | 'keys'>>;

export async function createNodeContext<Settings extends NodeSettings>(
  session: Session,
  given: Given<Settings>,
): Promise<NodeContext<Settings>> {
  const { host } = session;
  const { settings, origins, journal, owner } = given;
  const init = await session.initSystem(journal.data.initSystem);
  return {
    host,
    init,
    settings,
    origins,
    journal,
    owner,
    resuming: given.resuming ?? false,
    kubeconfigDir: given.kubeconfigDir ?? KUBERNETES_DIR,
    keys: given.keys ?? createKeyMaker(host.machine.cpus),
    installed: installedFiles(host.files, journal),
    hasChanged: () => session.phases.some(({ status }) => status === 'changed'),
    watch: once(() => startWatching({ host, init, settings, origins })),
  };
}
