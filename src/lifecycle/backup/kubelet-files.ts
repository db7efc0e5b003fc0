// What the kubelet needs from its host.
import { join } from 'node:path';
import { SIGNATURE } from '../../../templates/services/paths.ts';
import { KUBELET_OPERATOR_FILES } from '../../diagnosis/components/scene.ts';
import type { Files } from '../../host/files.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import type { Argument } from '../../model/config.ts';
import * as paths from '../../model/paths.ts';
import type { InstalledNode } from '../../node/installed-node.ts';
import type { Collector } from './collector.ts';
import { addNamedFiles, namedByFlags, type Reader } from './pod-files.ts';
import { fieldsOf, pathsInArgument } from './references.ts';

const DROP_INS = '/etc/systemd/system/kubelet.service.d';
export const KUBELET_SETTINGS = [paths.KUBELET_CONFIG, paths.KUBELET_INSTANCE_CONFIG, paths.KUBELET_FLAGS_ENV];
/** Its other paths are cgroups, sockets, and folders that it fills by itself. */
const INPUT_FLAG = /(?<!log|lock)-file$|-config$|^config-dir$|-bin-dir$|^pod-manifest-path$/;
const INPUT_FIELD = /File$|^staticPodPath$/;

/** Whether the file holds the kubelet's configuration or flags. */
export function isKubeletFile(path: string): boolean {
  return [...KUBELET_SETTINGS, ...KUBELET_OPERATOR_FILES].includes(path) || path.startsWith(`${DROP_INS}/`);
}

function flagsIn(text: string): Argument[] {
  return parseArguments(text.replace(/^\s*#.*$/gm, '').split(/[\s"']+|=(?=--)/));
}

export async function addKubeletFiles(
  files: Files,
  collector: Collector,
  node: InstalledNode,
  isOutput: Reader['isOutput'],
): Promise<void> {
  const flags = [...node.kubeletArguments];
  const dropIns = (await files.list(DROP_INS)).filter((name) => name.endsWith('.conf'));
  for (const path of [...KUBELET_OPERATOR_FILES, ...dropIns.map((name) => join(DROP_INS, name))]) {
    await collector.orGap(path, async () => {
      const text = (await files.read(path)) ?? '';
      flags.push(...flagsIn(text));
      // The service itself is defined afresh, for the init of the host that is restored.
      if (!text.includes(SIGNATURE) && !/^ExecStart=/m.test(text)) await collector.add(path);
    });
  }
  const root = argumentValue(flags, 'root-dir') ?? paths.KUBELET_DIR;
  // With the credentials for registries, and the profiles that a pod may ask for.
  for (const path of [...KUBELET_SETTINGS, join(root, 'config.json'), join(root, 'seccomp')]) await collector.add(path);

  const fields = fieldsOf(node.kubeletConfig).filter(({ name }) => INPUT_FIELD.test(name));
  await addNamedFiles(files, collector, { hostPath: (path) => path, isKubernetes: true, isOutput }, [
    ...namedByFlags(
      'the kubelet',
      flags.filter(({ name }) => INPUT_FLAG.test(name)),
    ),
    ...fields.flatMap(pathsInArgument).map((path) => ({ path, neededBy: paths.KUBELET_CONFIG })),
  ]);
}
