// What the kubelet needs from its host.
import { join, resolve } from 'node:path';
import { SIGNATURE } from '../../../templates/services/paths.ts';
import { KUBELET_OPERATOR_FILES } from '../../diagnosis/components/context.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import type { Argument } from '../../model/config.ts';
import { digList, digString } from '../../model/json.ts';
import * as paths from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { Collector } from './collector.ts';
import { addNamedFiles, namedByFlags } from './pod-files.ts';
import { fieldsOf, pathsInArgument } from './references.ts';

const UNIT = '/etc/systemd/system/kubelet.service';
const DROP_INS = `${UNIT}.d`;
/** Its other paths are cgroups, sockets, and directories that it fills by itself. */
const INPUT_FLAG = /(?<!log|lock)-file$|-config$|^config(-dir)?$|^pod-manifest-path$/;
const INPUT_FIELD = /File$|^staticPodPath$/;
/** What the unit and the drop-in of kubeadm's packages hold. */
const PACKAGED_FLAGS = [
  `--bootstrap-kubeconfig=${paths.kubeconfigPath('bootstrap-kubelet')}`,
  `--kubeconfig=${paths.kubeconfigPath('kubelet')}`,
  `--config=${paths.KUBELET_CONFIG}`,
];
const PACKAGED_SETTING =
  /^(Description|Documentation|Wants|After|WantedBy|ExecStart|Restart|RestartSec|StartLimitInterval)=|^Environment="KUBELET_(KUBE)?CONFIG_ARGS=[^"]*"$|^EnvironmentFile=.*\/(kubelet|kubeadm-flags\.env)$/;

/** Whether the file holds the kubelet's configuration or flags. */
export function isKubeletFile(path: string): boolean {
  return [...paths.KUBELET_SETTINGS, ...KUBELET_OPERATOR_FILES, UNIT].includes(path) || path.startsWith(`${DROP_INS}/`);
}

function flagsIn(text: string): Argument[] {
  return parseArguments(text.replace(/^\s*#.*$/gm, '').split(/[\s"']+|=(?=--)/));
}

function isCustomFlag({ name, value }: Argument): boolean {
  return !PACKAGED_FLAGS.includes(`--${name}=${value}`);
}

/** Whether the file only defines the service, which a restore defines again for its host's init system. */
function isUnedited(path: string, text: string): boolean {
  if (text.includes(SIGNATURE)) return true;
  if (path !== UNIT && path !== `${DROP_INS}/10-kubeadm.conf`) return false;
  return (
    !flagsIn(text).some(isCustomFlag) && (text.match(/^\w+=.*/gm) ?? []).every((one) => PACKAGED_SETTING.test(one))
  );
}

/** Adds the customized files of the kubelet's service, and returns the flags in all of its files. */
async function addServiceFiles(collector: Collector): Promise<Argument[]> {
  const flags: Argument[] = [];
  const dropIns = (await collector.files.list(DROP_INS)).filter((name) => name.endsWith('.conf'));
  const queue = new Set([...KUBELET_OPERATOR_FILES, UNIT, ...dropIns.map((name) => join(DROP_INS, name))]);
  // It grows while it is walked.
  for (const path of queue) {
    await collector.orGap(path, async () => {
      const text = (await collector.files.read(path)) ?? '';
      flags.push(...flagsIn(text));
      if (isUnedited(path, text)) return;
      await collector.add(path);
      for (const [, file = ''] of text.matchAll(/^EnvironmentFile=-?(\/\S+)/gm)) queue.add(resolve(file));
    });
  }
  return flags;
}

/** Only those that the configuration names, since their directory may be one such as /usr/local/bin. */
async function addCredentialProviders(collector: Collector, flags: Argument[]): Promise<void> {
  const config = argumentValue(flags, 'image-credential-provider-config');
  const directory = argumentValue(flags, 'image-credential-provider-bin-dir');
  if (!config || !directory) return;
  // The configuration is a file or a directory of them.
  for (const source of Object.keys(collector.tree.files).filter((path) => isWithin(path, config))) {
    await collector.orGap(source, async () => {
      const providers = digList(tryFromYaml(await collector.files.read(source)), 'providers');
      for (const name of providers.flatMap((one) => digString(one, 'name') ?? [])) {
        const path = resolve(directory, name);
        if (await collector.files.exists(path)) await collector.add(path);
        else collector.addGap(path, `${path} is missing, but ${source} refers to it.`);
      }
    });
  }
}

export async function addKubeletFiles(collector: Collector, node: InstalledNode): Promise<void> {
  const flags = [...node.kubeletArguments, ...(await addServiceFiles(collector))];
  const root = argumentValue(flags, 'root-dir') ?? paths.KUBELET_DIR;
  // With the credentials for registries, and the profiles that a pod may ask for.
  for (const path of [...paths.KUBELET_SETTINGS, join(root, 'config.json'), join(root, 'seccomp')])
    await collector.add(path);
  for (const path of [digString(node.kubeletConfig, 'resolvConf'), argumentValue(flags, 'resolv-conf')]) {
    if (path) await collector.add(resolve('/', path));
  }

  const fields = fieldsOf(node.kubeletConfig).filter(({ name }) => INPUT_FIELD.test(name));
  const inputs = flags.filter((flag) => INPUT_FLAG.test(flag.name) && isCustomFlag(flag));
  await addNamedFiles(collector, { hostPath: (path) => path, isKubernetes: true }, [
    ...namedByFlags('the kubelet', inputs),
    ...fields.flatMap(pathsInArgument).map((path) => ({ path, neededBy: paths.KUBELET_CONFIG })),
  ]);
  await addCredentialProviders(collector, flags);
}
