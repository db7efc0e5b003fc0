import { join } from 'node:path';
import type { Files } from '../../host/files.ts';
import { argumentValue } from '../../model/arguments.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import { argumentsIn } from './kubelet-files.ts';

export interface KubeletFiles {
  config: unknown;
  flags: unknown;
}

async function dropInsBelow(files: Files, path: string): Promise<unknown[]> {
  if ((await files.stat(path))?.type !== 'directory')
    return path.endsWith('.conf') ? [tryFromYaml(await files.read(path))] : [];
  const names = (await files.list(path)).toSorted();
  return (await Promise.all(names.map((name) => dropInsBelow(files, join(path, name))))).flat();
}

/** With the top-level fields that the files of `--config-dir` set, since those overrule the configuration. */
export async function withDropIns(files: Files, { config, flags }: KubeletFiles): Promise<KubeletFiles> {
  const directory = argumentValue(argumentsIn(flags), 'config-dir');
  return { flags, config: Object.assign({}, config, ...(directory ? await dropInsBelow(files, directory) : [])) };
}
