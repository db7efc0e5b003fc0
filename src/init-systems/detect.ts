import type { Host } from '../host/host.ts';
import { invalid } from '../model/failure.ts';
import type { InitAdapter, InitSystem, Toolkit } from './contract.ts';
import { openrc } from './openrc.ts';
import { runit } from './runit.ts';
import { s6 } from './s6.ts';
import { fromSupervisor } from './shared/from-supervisor.ts';
import { none, respawner } from './none.ts';
import { systemd } from './systemd.ts';
import { sysv } from './sysv.ts';

/** In order of detection. An init may also run as a service of one that is listed before it. */
const ADAPTERS: InitAdapter[] = [systemd, openrc, sysv, runit, s6, none];

/** The init that runs this host, unless a name or a module's path says otherwise. */
export async function openInitSystem(host: Host, nameOrFile?: string): Promise<InitSystem> {
  const toolkit: Toolkit = {
    fromSupervisor: (supervisor) => fromSupervisor(host, supervisor),
    respawner: respawner(host),
  };
  if (nameOrFile === undefined) {
    const adapter = await detect(host);
    const init = await adapter.open(host, toolkit);
    return adapter === none ? { ...init, isFallback: true } : init;
  }
  if (/\/|\.[cm]?js$/.test(nameOrFile)) return (await import('./external.ts')).openExternal(host, nameOrFile, toolkit);
  return named(nameOrFile).open(host, toolkit);
}

async function detect(host: Host): Promise<InitAdapter> {
  for (const adapter of ADAPTERS) {
    if (await adapter.isRunning(host).catch(() => false)) return adapter;
  }
  return none;
}

function named(name: string): InitAdapter {
  const adapter = ADAPTERS.find((candidate) => candidate.name === name.toLowerCase());
  if (adapter) return adapter;
  const names = ADAPTERS.map((candidate) => candidate.name).join(', ');
  throw invalid('init-system-unknown', `--init-system takes ${names} or the path of an adapter, not "${name}".`);
}
