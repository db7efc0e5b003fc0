import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Host } from '../host/host.ts';
import { importModule } from '../host/import-module.ts';
import { Failure, invalid, messageOf } from '../model/failure.ts';
import type { InitAdapter, InitSystem, Supervisor, Toolkit } from './contract.ts';

type Shape<T> = Partial<Record<keyof T, 'string' | 'function' | 'object'>>;

const ADAPTER: Shape<InitAdapter> = { name: 'string', isRunning: 'function', open: 'function' };
const SUPERVISOR: Shape<Supervisor> = {
  name: 'string',
  title: 'string',
  define: 'function',
  paths: 'function',
  observe: 'function',
  enable: 'function',
  disable: 'function',
  up: 'function',
  down: 'function',
  words: 'object',
};
const INIT_SYSTEM: Required<Shape<InitSystem>> = {
  name: 'string',
  title: 'string',
  cgroupDriver: 'string',
  install: 'function',
  enable: 'function',
  start: 'function',
  restart: 'function',
  stop: 'function',
  remove: 'function',
  persist: 'function',
  state: 'function',
  markLog: 'function',
  readLog: 'function',
  word: 'function',
};

/** Opens somebody else's adapter. A mistake in it shows here, and not halfway through a run. */
export async function openExternal(host: Host, file: string, toolkit: Toolkit): Promise<InitSystem> {
  const path = resolve(host.machine.workingDirectory, file);
  try {
    if (!(await host.files.exists(path))) throw new Error('there is no such file');
    const module = (await importModule(pathToFileURL(path).href)) as { default?: unknown };
    const adapter = checked(module.default, ADAPTER, 'its default export');
    if (!(await adapter.isRunning(host))) throw new Error(`it says that ${adapter.name} is not running on this host`);
    const opened: unknown = await adapter.open(host, {
      ...toolkit,
      fromSupervisor: (supervisor: Supervisor) =>
        toolkit.fromSupervisor(checked(supervisor, SUPERVISOR, 'its supervisor')),
    });
    const init = checked<InitSystem>(opened, INIT_SYSTEM, 'what open() returns');
    if (!['systemd', 'cgroupfs'].includes(init.cgroupDriver))
      throw new Error('cgroupDriver must be systemd or cgroupfs');
    return init;
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw invalid('init-adapter-invalid', `The init adapter ${path} cannot be used: ${messageOf(error)}.`);
  }
}

function checked<T>(value: unknown, shape: Shape<T>, what: string): T {
  if (typeof value !== 'object' || value === null) throw new Error(`${what} is not an object`);
  const lacking = Object.entries(shape)
    .filter(([key, type]) => typeof Reflect.get(value, key) !== type)
    .map(([key, type]) => (type === 'function' ? `${key}()` : key));
  if (lacking.length > 0) throw new Error(`${what} lacks ${lacking.join(', ')}`);
  return value as T;
}
