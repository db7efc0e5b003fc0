import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { KUBELET_DIR } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { cniConfigFile } from '../checks/programs.ts';
import { componentFinding } from '../components/component-finding.ts';
import type { DoctorContext } from './context.ts';

const DEFAULT_CONF_DIR = '/etc/cni/net.d';
const NETWORK_FAILURE = /failed to (setup network for sandbox|create pod network sandbox)/;

export async function examinePodNetwork(context: DoctorContext): Promise<Finding[]> {
  const { networkReady, settings } = await context.cri.status();
  if (networkReady?.status !== false) return failingPlugin(context);

  const directory = settings.cniConfDir ?? DEFAULT_CONF_DIR;
  const file = await cniConfigFile(context.host, directory);
  const evidence = [{ source: context.cri.socket, lines: [networkReady.message] }];
  if (!file) {
    const cause = `No pod network is installed: ${directory} has no CNI configuration. Until it does, the node is NotReady and CoreDNS is Pending.`;
    const fix = 'Install a CNI add-on. If the cluster has one, check why its pod is not running on this node.';
    return [warningFinding('cni-not-installed', cause, { evidence, remedies: [advice(fix)] })];
  }
  const cause = `The runtime cannot use the pod network's configuration, ${file}.`;
  return [errorFinding('cni-not-working', cause, { evidence, remedies: [advice('Correct or remove that file.')] })];
}

/** A broken plugin shows only when a pod needs its network. */
async function failingPlugin(context: DoctorContext): Promise<Finding[]> {
  const { log } = context;
  const entry = log.entries.findLast(
    ({ fields }) => fields.pod && fields.podUID && NETWORK_FAILURE.test(fields.err ?? ''),
  );
  if (!entry) return [];
  const sandboxes = await context.cri.listSandboxes();
  const isOver = sandboxes.some(({ ready, uid }) => ready && uid === entry.fields.podUID);
  const isGone = !(await context.host.files.exists(`${KUBELET_DIR}/pods/${entry.fields.podUID}`));
  if (isOver || isGone) return [];
  const error = entry.fields.err ?? '';
  const fix =
    "Check the CNI add-on's pod on this node, and look for interfaces and files left over from an earlier cluster.";
  const finding = await componentFinding(context, {
    component: 'kubelet',
    id: 'cni-not-working',
    what: `cannot set up the network of the pod ${entry.fields.pod}`,
    errorText: error.slice(Math.max(error.indexOf('plugin type='), error.search(NETWORK_FAILURE))).replaceAll('\\', ''),
    evidence: { source: log.source, lines: entry.lines },
    fallback: [advice(fix)],
  });
  return [finding];
}
