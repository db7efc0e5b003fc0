import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { componentFinding } from '../components/component-finding.ts';
import { READ_KUBELET_LOG, type KubeletLog } from '../components/kubelet-log.ts';
import type { DoctorContext } from './context.ts';

const DEFAULT_CONF_DIR = '/etc/cni/net.d';
const NETWORK_FAILURE = /failed to (setup network for sandbox|create pod network sandbox)/;

export async function examinePodNetwork(context: DoctorContext, log: KubeletLog): Promise<Finding[]> {
  const { networkReady, settings } = await context.cri.status();
  if (networkReady?.status !== false) return failingPlugin(context, log);

  const directory = settings.cniConfDir ?? DEFAULT_CONF_DIR;
  const names = (await context.host.files.list(directory)).filter((name) => /\.(conf|conflist|json)$/.test(name));
  const evidence = [{ source: context.cri.socket, lines: [networkReady.message] }];
  if (names.length === 0) {
    const cause = `No pod network is installed: ${directory} has no CNI configuration. Until it does, the node is NotReady and CoreDNS is Pending.`;
    const remedies = [
      advice('Install a CNI add-on. If the cluster has one, check why its pod is not running on this node.'),
    ];
    return [warningFinding('cni-not-installed', cause, { evidence, remedies })];
  }
  const cause = `The runtime cannot use the pod network's configuration, ${directory}/${names[0]}.`;
  return [errorFinding('cni-not-working', cause, { evidence, remedies: [advice('Correct or remove that file.')] })];
}

/** A broken plugin shows only when a pod needs its network. */
async function failingPlugin(context: DoctorContext, log: KubeletLog): Promise<Finding[]> {
  const entry = log.entries.findLast(
    ({ fields }) => fields.pod && fields.podUID && NETWORK_FAILURE.test(fields.err ?? ''),
  );
  if (!entry) return [];
  const sandboxes = await context.cri.listSandboxes();
  const isOver = sandboxes.some(({ ready, uid }) => ready && uid === entry.fields.podUID);
  const isGone = !(await context.host.files.exists(`/var/lib/kubelet/pods/${entry.fields.podUID}`));
  if (isOver || isGone) return [];
  const error = entry.fields.err ?? '';
  return [
    await componentFinding(context, {
      component: 'kubelet',
      id: 'cni-not-working',
      what: `cannot set up the network of the pod ${entry.fields.pod}`,
      errorText: error
        .slice(Math.max(error.indexOf('plugin type='), error.search(NETWORK_FAILURE)))
        .replaceAll('\\', ''),
      evidence: { source: log.source, lines: entry.lines },
      fallback: [
        advice(
          "Check the CNI add-on's pod on this node, and look for interfaces and files left over from an earlier cluster.",
        ),
      ],
      logHint: READ_KUBELET_LOG,
    }),
  ];
}
