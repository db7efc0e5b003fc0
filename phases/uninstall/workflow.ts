import { DEFAULT_CRI_SOCKET } from '../../src/config/defaults.ts';
import { createInstallContext } from '../../src/install/context.ts';
import { unpinImages } from '../../src/install/images.ts';
import {
  listLeftovers,
  refuseIfInUse,
  removePrograms,
  removeService,
  type UninstallContext,
} from '../../src/install/uninstall.ts';
import { requireRoot } from '../../src/lifecycle/open-node.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { DOWNLOADS_DIR } from '../../src/model/paths.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import { lockAndReadState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';

export const uninstallWorkflow: Workflow<UninstallContext> = {
  command: 'uninstall',
  phases: [
    {
      name: 'images',
      summary: "Unpin the bundle's images",
      run: async (context) => changedIf(await unpinImages(context, Object.keys(context.input.images))),
    },
    {
      name: 'runtime',
      summary: "Undo what install did to containerd's service and configuration",
      after: ['images'],
      run: async (context) => changedIf(await removeService(context)),
    },
    {
      name: 'programs',
      summary: 'Remove the programs that nodeboot installed',
      after: ['runtime'],
      run: (context) => removePrograms(context).then(() => changedIf(true)),
    },
  ],
};

/** Returns one line for each leftover, or undefined if nodeboot has installed nothing. */
export async function runUninstall(session: Session): Promise<string[] | undefined> {
  const { host } = session;
  requireRoot(session);
  const state = await lockAndReadState(session);
  const { journal } = state;
  const hasDownloads = await host.files.exists(DOWNLOADS_DIR);
  const input = journal.data.install ?? (hasDownloads ? { programs: {}, directories: [], images: {} } : undefined);
  if (!input) return undefined;
  const context = await createInstallContext(session, journal, input.criSocket ?? DEFAULT_CRI_SOCKET, input);
  await refuseIfInUse(context, state);
  await session.confirm(
    `Remove ${Object.keys(input.programs).join(', ') || 'what nodeboot install did'} from this host?`,
  );
  session.offerResume();
  await session.run(uninstallWorkflow, context);
  return listLeftovers(context);
}
