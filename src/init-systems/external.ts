import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import type { Host } from '../host/host.ts';
import { importModule } from '../host/import-module.ts';
import { Failure, invalid, messageOf } from '../model/failure.ts';
import type { InitAdapter, InitSystem, Supervisor, Toolkit } from './contract.ts';

const text = z.string();
const method = z.function();

const ADAPTER = z.object({ name: text, isRunning: method, open: method });
const SUPERVISOR = z.object({
  name: text,
  title: text,
  ...methods('define', 'paths', 'observe', 'enable', 'disable', 'up', 'down'),
  settings: method.optional(),
  words: z.object(methods('status', 'restart', 'enable')),
});
const INIT_SYSTEM = z.object({
  name: text,
  title: text,
  cgroupDriver: text,
  ...methods('install', 'enable', 'start', 'restart', 'stop', 'remove'),
  ...methods('persist', 'state', 'markLog', 'readLog', 'word'),
  arguments: method.optional(),
  disable: method.optional(),
  ownDefinition: method.optional(),
  scheduler: z.object(methods('install', 'remove', 'state')).optional(),
} satisfies Record<Exclude<keyof InitSystem, 'isFallback'>, z.ZodType>);

function methods<Name extends string>(...names: Name[]): Record<Name, z.ZodType> {
  return Object.fromEntries(names.map((name) => [name, method])) as Record<Name, typeof method>;
}

/** Opens an adapter from a plug-in file. A mistake in its shape is reported here, and not halfway through a run. */
export async function openExternal(host: Host, file: string, toolkit: Toolkit): Promise<InitSystem> {
  const path = resolve(host.machine.workingDirectory, file);
  try {
    if (!(await host.files.exists(path))) throw new Error('there is no such file');
    const module = (await importModule(pathToFileURL(path).href)) as { default: InitAdapter };
    const adapter = checked(module.default, ADAPTER, 'its default export');
    if (!(await adapter.isRunning(host))) throw new Error(`it says that ${adapter.name} is not running on this host`);
    const fromSupervisor = (supervisor: Supervisor): Promise<InitSystem> =>
      toolkit.fromSupervisor(checked(supervisor, SUPERVISOR, 'its supervisor'));
    const init = checked(await adapter.open(host, { ...toolkit, fromSupervisor }), INIT_SYSTEM, 'what open() returns');
    if (['systemd', 'cgroupfs'].includes(init.cgroupDriver)) return init;
    throw new Error('cgroupDriver must be systemd or cgroupfs');
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw invalid('init-adapter-invalid', `The init adapter ${path} cannot be used: ${messageOf(error)}.`);
  }
}

/** Returns the value itself: zod's copy would lose its other members, and its methods' `this`. */
function checked<T>(value: T, schema: z.ZodType, what: string): T {
  const issues = schema.safeParse(value).error?.issues;
  if (!issues) return value;
  if (issues.some(({ path }) => path.length === 0)) throw new Error(`${what} is not an object`);
  const missing = issues.map(
    (issue) => issue.path.join('.') + (issue.code === 'invalid_type' && issue.expected === 'function' ? '()' : ''),
  );
  throw new Error(`${what} lacks ${missing.join(', ')}`);
}
