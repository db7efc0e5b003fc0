import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { componentFinding } from '../components/component-finding.ts';
import { READ_KUBELET_LOG, type KubeletLog } from '../components/kubelet-log.ts';
import type { DoctorContext } from './context.ts';

const DEFAULT_CONF_DIR = '/etc/cni/net.d';
const NETWORK_FAILURE = /failed to (setup network for sandbox|create pod network sandbox)/;

export async function examinePodNetwork(patient: DoctorContext, log: KubeletLog): Promise<Finding[]> {
  const { networkReady, settings } = await patient.cri.status();
  if (networkReady?.status !== false) return failingPlugin(patient, log);

  const directory = settings.cniConfDir ?? DEFAULT_CONF_DIR;
  const names = (await patient.host.files.list(directory)).filter((name) => /\.(conf|conflist|json)$/.test(name));
  const evidence = [{ source: patient.cri.socket, lines: [networkReady.message] }];
  if (names.length === 0) {
    const cause = `No pod network is installed: ${directory} holds no configuration. Until there is one, the node is NotReady and CoreDNS is Pending.`;
    const remedies = [
      advice('Install a CNI add-on. If the cluster has one, see why its pod does not run on this node.'),
    ];
    return [warningFinding('cni-not-installed', cause, { evidence, remedies })];
  }
  const cause = `The runtime cannot use the pod network's configuration, ${directory}/${names[0]}.`;
  return [errorFinding('cni-not-working', cause, { evidence, remedies: [advice('Correct or remove that file.')] })];
}

/** A plugin that is configured and fails shows only when a pod is to get its address. */
async function failingPlugin(patient: DoctorContext, log: KubeletLog): Promise<Finding[]> {
  const entry = log.entries.findLast(
    ({ fields }) => fields.pod && fields.podUID && NETWORK_FAILURE.test(fields.err ?? ''),
  );
  if (!entry) return [];
  const sandboxes = await patient.cri.listSandboxes();
  const isOver = sandboxes.some(({ ready, uid }) => ready && uid === entry.fields.podUID);
  const isGone = !(await patient.host.files.exists(`/var/lib/kubelet/pods/${entry.fields.podUID}`));
  if (isOver || isGone) return [];
  const error = entry.fields.err ?? '';
  return [
    await componentFinding(patient, {
      component: 'kubelet',
      id: 'cni-not-working',
      what: `cannot give the pod ${entry.fields.pod} its network`,
      words: error.slice(Math.max(error.indexOf('plugin type='), error.search(NETWORK_FAILURE))).replaceAll('\\', ''),
      evidence: { source: log.source, lines: entry.lines },
      fallback: [
        advice("Check the CNI add-on's pod on this node, and for links and files that an earlier cluster left."),
      ],
      look: READ_KUBELET_LOG,
    }),
  ];
}
