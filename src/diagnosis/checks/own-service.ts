// A kubelet service of the operator's is kept, so it has to fit the node that is being set up.
import { taintText } from '../../../templates/kubelet-flags.ts';
import { DEFAULT_CRI_SOCKET } from '../../config/defaults.ts';
import type { OwnDefinition } from '../../init-systems/contract.ts';
import { errorFinding, infoFinding, isError, warningFinding, type Finding } from '../../model/finding.ts';
import { dig, holds, isObject } from '../../model/json.ts';
import { kubeconfigPath, KUBELET_CONFIG, KUBELET_FLAGS_ENV, MANIFESTS_DIR } from '../../model/paths.ts';
import { usesInstanceConfig } from '../../model/releases.ts';
import { advice } from '../../model/remedy.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { ClusterCheckContext } from './context.ts';
import {
  flagValues,
  kubeletArgument,
  kubeletSetting,
  ownKubeletService,
  serviceArguments,
  type KubeletSources,
} from './kubelet-settings.ts';
import { registeredTaints } from './registration.ts';

type Subject = KubeletSources & Pick<ClusterCheckContext, 'localAPIEndpoint'>;

const CHECK = 'KubeletService';

/** Each completes a sentence that starts with the service's file. */
async function whyItCannotWork(
  context: Subject,
  { program, isWrapper }: OwnDefinition,
  config?: string,
): Promise<string[]> {
  const { files } = context.host;
  if (program && !(await files.exists(program))) return [`runs ${program}, which does not exist`];
  if (isWrapper) return [];
  const kubeconfig = (await kubeletArgument(context, 'kubeconfig'))?.value;
  const manifests = (await kubeletSetting(context, 'staticPodPath', 'pod-manifest-path')).value;
  const isManifestsDir = typeof manifests === 'string' && (await sameDirectory(context, manifests));
  const isUsable =
    config === KUBELET_CONFIG || (config !== undefined && isObject(tryFromYaml(await files.tryRead(config))));
  return [
    kubeconfig !== kubeconfigPath('kubelet') &&
      `does not pass --kubeconfig=${kubeconfigPath('kubelet')}, which has the node's credential`,
    !isUsable && (config ? `passes --config=${config}, which is missing or not valid YAML` : 'passes no --config'),
    isUsable &&
      config !== KUBELET_CONFIG &&
      context.localAPIEndpoint &&
      !isManifestsDir &&
      `does not set staticPodPath to ${MANIFESTS_DIR}, so the control plane would not start`,
  ].filter((reason) => typeof reason === 'string' && reason !== '') as string[];
}

async function sameDirectory({ host: { files } }: Subject, path: string): Promise<boolean> {
  const real = async (one: string): Promise<string> => (await files.realPath(one)) ?? one.replace(/\/+$/, '');
  return (await real(path)) === (await real(MANIFESTS_DIR));
}

/** The flags that kubeadm-flags.env would give the kubelet, and that the service does not give it in another way. */
async function flagsWithoutEffect(context: Subject, config?: string): Promise<string[]> {
  const { host, node, localAPIEndpoint } = context;
  const name = (await kubeletArgument(context, 'hostname-override'))?.value || host.machine.hostname;
  const { value: socket } = await kubeletSetting(context, 'containerRuntimeEndpoint', 'container-runtime-endpoint');
  const plain = (endpoint: unknown): string => String(endpoint).replace(/^(unix:\/\/)?(\/var(?=\/run\/))?/, '');
  // From 1.34 the socket is in the configuration file too.
  const hasSocket =
    (config === KUBELET_CONFIG && usesInstanceConfig(context.cluster.cluster)) ||
    plain(socket || DEFAULT_CRI_SOCKET) === plain(node.criSocket);
  const taints = await registeredTaints(context);
  const lackedTaints = localAPIEndpoint ? [] : node.taints.map(taintText).filter((taint) => !taints.includes(taint));
  const lacked = [];
  for (const { name: flag, value } of node.kubeletExtraArgs.filter((one) => one.name !== 'node-labels')) {
    if (!(await flagValues(context, flag)).some((one) => one.value === value)) lacked.push(`--${flag}=${value}`);
  }
  return [
    ...(name.trim().toLowerCase() === node.name ? [] : [`--hostname-override=${node.name}`]),
    ...(hasSocket ? [] : [`--container-runtime-endpoint=${node.criSocket}`]),
    ...(lackedTaints.length > 0 ? [`--register-with-taints=${lackedTaints.join()}`] : []),
    ...lacked,
  ];
}

/** The fields of the user's KubeletConfiguration that the service's own file does not have. */
async function fieldsWithoutEffect({ host, origins, cluster }: Subject, config: string): Promise<string[]> {
  const own = tryFromYaml(await host.files.tryRead(config));
  const given = origins.flatMap(({ kind, field }) =>
    kind === 'KubeletConfiguration' ? field.replace(/\..*/, '') : [],
  );
  return [...new Set(given)].filter(
    (field) => !holds({ [field]: dig(own, field) }, { [field]: dig(cluster.kubelet, field) }),
  );
}

/** The kubelet takes only the last `--register-with-taints`, and the operator's flags come after nodeboot's. */
async function checkTaintsOverridden(context: Subject): Promise<Finding[]> {
  const wanted = context.localAPIEndpoint ? [] : context.node.taints.map(taintText);
  const other = wanted.length > 0 ? await kubeletArgument(context, 'register-with-taints') : undefined;
  const given = other ? await registeredTaints(context) : wanted;
  const lost = wanted.filter((taint) => !given.includes(taint));
  if (lost.length === 0) return [];
  const cause = `The kubelet also gets --register-with-taints from ${other?.chosenIn}, so the Node would lack the taint ${lost.join(', ')}.`;
  return [
    errorFinding('service-unusable', cause, { check: CHECK, remedies: [advice('Give all taints in one place.')] }),
  ];
}

export async function checkKubeletService(context: Subject): Promise<Finding[]> {
  const findings = await checkOwnService(context);
  return findings.some(isError) ? findings : [...findings, ...(await checkTaintsOverridden(context))];
}

export async function checkOwnService(context: Subject): Promise<Finding[]> {
  const own = await ownKubeletService(context);
  if (!own) return [];
  const config = (await kubeletArgument(context, 'config'))?.value;
  const readsFlags = (await serviceArguments(context)).some(({ path }) => path === KUBELET_FLAGS_ENV);
  const remove = advice("Or remove that file, and nodeboot installs a service that reads kubeadm's files.");
  const reasons = await whyItCannotWork(context, own, config);
  if (reasons.length > 0) {
    const cause = `The kubelet's service cannot work: ${own.path} ${reasons.join(', and ')}.`;
    return [
      errorFinding('service-unusable', cause, { check: CHECK, remedies: [advice('Correct the service.'), remove] }),
    ];
  }

  const ignored = [...(readsFlags ? [] : [KUBELET_FLAGS_ENV]), ...(config === KUBELET_CONFIG ? [] : [KUBELET_CONFIG])];
  if (ignored.length === 0) return [];
  const reads = own.isWrapper
    ? `It runs ${own.program}, and nodeboot cannot tell whether that reads`
    : 'It does not read';
  const kept = `The kubelet's service in ${own.path} is kept. ${reads} ${ignored.join(' or ')}`;
  const flags = readsFlags ? [] : await flagsWithoutEffect(context, config);
  if (flags.length > 0) {
    const cause = `${kept}, so these settings ${own.isWrapper ? 'may' : 'would'} have no effect: ${flags.join(' ')}.`;
    const remedies = [advice('Add those flags to the service, or take them out of the configuration.'), remove];
    return [errorFinding('service-unusable', cause, { check: CHECK, remedies })];
  }
  const fields = config && config !== KUBELET_CONFIG ? await fieldsWithoutEffect(context, config) : [];
  if (fields.length === 0) return [infoFinding('service-kept', `${kept}.`)];
  const cause = `${kept}, so only other nodes get the KubeletConfiguration's ${fields.join(', ')}.`;
  return [warningFinding('service-kept', cause, { remedies: [advice(`For this node, set that in ${config}.`)] })];
}
