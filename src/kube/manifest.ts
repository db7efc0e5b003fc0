import type { Pod } from 'kubernetes-types/core/v1';
import type { Files } from '../host/files.ts';
import { parseArguments } from '../model/arguments.ts';
import type { Argument } from '../model/config.ts';
import { isObject } from '../model/json.ts';
import { manifestPath, type StaticPodName } from '../model/paths.ts';
import { tryFromYaml } from '../model/yaml.ts';

export async function readManifest(files: Files, name: StaticPodName): Promise<Pod | undefined> {
  const document = tryFromYaml(await files.read(manifestPath(name)));
  const pod = isObject(document) ? (document as Pod) : undefined;
  return pod?.spec?.containers?.[0] ? pod : undefined;
}

export function podArguments(pod: Pod | undefined): Argument[] {
  const { command = [], args = [] } = pod?.spec?.containers[0] ?? {};
  return parseArguments([...command, ...args].map(String));
}

export function imageTagIn(pod: Pick<Pod, 'spec'> | undefined): string | undefined {
  return /:([^:@/]+)(@.*)?$/.exec(pod?.spec?.containers[0]?.image ?? '')?.[1];
}
