import { CriError, UNIMPLEMENTED } from '../../cri/error.ts';
import type { Context } from '../../host/context.ts';
import { listProcesses } from '../../host/process-table.ts';
import { waitFor } from '../../host/wait.ts';
import { caught, Failure } from '../../model/failure.ts';
import { Declined, editFile, listChange, type FixContext } from './context.ts';

const START_TIMEOUT_MS = 60_000;

export async function enableRuntime(context: FixContext, service: string): Promise<void> {
  const changes = [await context.init.enable(service), await context.init.start(service)];
  if (changes.includes(true)) listChange(context, `start ${service}, now and at every boot`);
  await waitForRuntime(context, service);
}

/** Restores the file if containerd does not start with it. */
export async function reconfigureContainerd(
  context: FixContext,
  path: string,
  edit: (config: string) => string | undefined,
): Promise<void> {
  const { host, init } = context;
  if ((await init.state('containerd')).status === 'absent') {
    throw new Declined(`${init.title} has no service for containerd, so it could not be restarted`);
  }
  if (await runsContainers(context)) throw new Declined('containerd is running containers');
  const before = await host.files.read(path);
  const after = edit(before ?? '');
  if (after === undefined) throw new Declined(`${path} cannot be edited safely`);

  const editedBefore = context.installed.owns(path);
  await editFile(context, path, after);
  try {
    await init.restart('containerd');
    await waitForRuntime(context, 'containerd');
    listChange(context, 'restart containerd');
  } catch (error) {
    if (!(error instanceof Failure) || host.signal.aborted) throw error;
    if (before === undefined || !editedBefore) await context.installed.uninstall(path);
    else await context.installed.install(path, before, (await host.files.stat(path))?.mode ?? 0o644);
    await init.restart('containerd');
    throw new Declined(`containerd did not start with the change, so ${path} was restored`);
  }
}

/** CRI does not show Docker's containers, nor any while it is off. Every running container has a shim. */
async function runsContainers({ host, cri, runtime }: FixContext): Promise<boolean> {
  if ((await listProcesses(host.files)).some(({ name }) => name === 'containerd-shim')) return true;
  return (
    (await runtime()).status !== undefined && (await cri.listContainers()).some(({ state }) => state === 'running')
  );
}

/** "CRI is disabled" counts as a response: the next round of checks handles it. */
export function waitForRuntime(context: Context & Pick<FixContext, 'cri' | 'init'>, service: string): Promise<void> {
  let exits = 0;
  return waitFor(context, {
    what: `${service} to respond`,
    timeoutMs: START_TIMEOUT_MS,
    intervalMs: 100,
    async until() {
      const answer = await context.cri.version().catch(caught(CriError));
      if (!(answer instanceof CriError) || answer.status === UNIMPLEMENTED) return true;
      // A supervisor may call a service "exiting" for a few seconds after a restart that went well.
      if (/^(exiting|stopped)$/.test((await context.init.state(service)).status) && ++exits > 80) throw answer;
      return false;
    },
  });
}
