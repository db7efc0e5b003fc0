// Runs keepalived, which holds the virtual address.
import * as keepalived from '../../templates/keepalived.ts';
import { KEEPALIVED, KEEPALIVED_CHECK, KEEPALIVED_CONFIG, TAKEOVER_MS } from '../../templates/keepalived.ts';
import { SERVICES_DIR } from '../../templates/services/paths.ts';
import { hasAddress } from '../diagnosis/checks/addresses.ts';
import { checkHolders, keepalivedDown } from '../diagnosis/doctor/virtual-address.ts';
import type { Context } from '../host/context.ts';
import { deviceOf, segmentOf } from '../host/neighbours.ts';
import { waitFor } from '../host/wait.ts';
import type { LogMark } from '../init-systems/contract.ts';
import { removeIfEmpty, uninstall } from '../init-systems/shared/definitions.ts';
import { clusterApiUrl } from '../model/addresses.ts';
import { failed, Failure } from '../model/failure.ts';
import { RESTART_LOCK_FILE } from '../model/paths.ts';
import { configuredAddress } from '../state/virtual-address.ts';
import type { ControlPlaneContext, NodeContext } from './context.ts';
import { withoutReplacing } from './converge-file.ts';

const START_TIMEOUT_MS = 30_000;
/** Two failed health checks, and then the takeover. If it takes longer, no other node is healthy. */
const HANDOVER_MS = 6000 + TAKEOVER_MS;

/** A node that hears no other keepalived takes the address too, which shows only once it has had time to. */
async function waitForOneHolder(context: ControlPlaneContext, address: string, since: LogMark): Promise<void> {
  const { host, init, settings } = context;
  const decidedAt = host.clock.elapsed() + TAKEOVER_MS + 500;
  let wasShared = false;
  await waitFor(context, {
    what: `keepalived to hold ${address}`,
    timeoutMs: START_TIMEOUT_MS,
    intervalMs: 250,
    async until() {
      if (host.clock.elapsed() < decidedAt) return false;
      const down = await keepalivedDown(init, since);
      if (down) throw new Failure('failed', [down]);
      const reason = await checkHolders(host, address, settings.node.name);
      const isShared = reason?.id === 'virtual-address-shared';
      if (isShared && wasShared) {
        // The holder that was there first keeps its clients.
        await init.stop(KEEPALIVED);
        await init.disable?.(KEEPALIVED);
        throw new Failure('failed', [reason]);
      }
      wasShared = isShared;
      return reason ? { reason } : true;
    },
  });
}

/** Unless the context may overwrite, it creates only what is missing. */
export async function runKeepalived(context: ControlPlaneContext, address: string): Promise<boolean> {
  const { host, init, settings } = context;
  const own = segmentOf(host, address);
  if (!own)
    throw failed('virtual-address-unusable', `The virtual address ${address} is on none of this host's networks.`);
  const files = context.overwrite ? context.installed : withoutReplacing(context);
  const config = keepalived.keepalivedConfig({ address, device: deviceOf(own) });
  const check = keepalived.keepalivedCheck({ ...settings.cluster, server: clusterApiUrl(settings) });
  const program = (await host.processes.find('keepalived')) ?? '/usr/sbin/keepalived';

  const [before, since] = [await init.state(KEEPALIVED), await init.markLog(KEEPALIVED)];
  const written = [await files.install(KEEPALIVED_CONFIG, config, 0o644)];
  written.push(await files.install(KEEPALIVED_CHECK, check, 0o755));
  const service = await init.install(keepalived.keepalivedService(program), files);
  service.findings.forEach(context.report);
  const hasNewFiles = [...written, service].some(({ changed }) => changed);
  const isEnabled = await init.enable(KEEPALIVED);
  // A restart also forgets the earlier processes, which would make one that follows closely look like a crash loop.
  const restarts = before.status === 'running' ? hasNewFiles : ['exiting', 'stopped'].includes(before.status);
  await (restarts ? init.restart(KEEPALIVED) : init.start(KEEPALIVED));

  const isStarted = restarts || before.status !== 'running';
  if (isStarted || context.resuming) await waitForOneHolder(context, address, since);
  return hasNewFiles || isEnabled || isStarted;
}

export async function removeKeepalived({
  host,
  init,
  installed,
}: Pick<NodeContext, 'host' | 'init' | 'installed'>): Promise<boolean> {
  if (!installed.owns(KEEPALIVED_CONFIG) && !(await host.files.exists(KEEPALIVED_CONFIG))) return false;
  await init.remove(KEEPALIVED, installed);
  // The configuration goes last, so that a run that was cut short is finished.
  await uninstall(host, [KEEPALIVED_CHECK, KEEPALIVED_CONFIG], installed);
  await removeIfEmpty(host, SERVICES_DIR);
  return true;
}

/**
 * Before the API server stops: fails keepalived's health check until this process ends, however it ends, and waits
 * for another control plane to take the address.
 */
export async function releaseAddress(context: Context, hasOthers: () => Promise<boolean>): Promise<void> {
  const { host } = context;
  const address = await configuredAddress(host.files);
  if (!address) return;
  const deadline = host.clock.elapsed() + HANDOVER_MS;
  let isLocked = false;
  let mayMove: boolean | undefined;
  await waitFor(context, {
    what: `another control plane to take ${address}`,
    timeoutMs: Infinity,
    intervalMs: 100,
    async until() {
      // The health check has the lock for a moment each second.
      if (!isLocked) {
        const lock = await host.lock(RESTART_LOCK_FILE);
        isLocked = lock.taken || lock.holder === host.machine.pid;
      }
      if (host.clock.elapsed() > deadline) return true;
      return isLocked && (!hasAddress(host, address) || !(mayMove ??= await hasOthers()));
    },
  });
}
