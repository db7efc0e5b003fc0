import type { Pod } from 'kubernetes-types/core/v1';
import { runtimeName } from '../../cri/process.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digList, digString, tryParseJson } from '../../model/json.ts';
import { CNI_CONF_DIR, KUBELET_DIR } from '../../model/paths.ts';
import { advice, command } from '../../model/remedy.ts';
import { cniConfigFiles } from '../checks/programs.ts';
import { componentFinding } from '../components/component-finding.ts';
import { entriesSince } from '../logs/entries.ts';
import { nameOf, type ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

/** The kubelet tries a sandbox again every 15 s at the longest. */
const RECENT_MS = 60_000;
const NETWORK_FAILURE = /failed to (setup network for sandbox|create pod network sandbox)/;

export async function examinePodNetwork(context: DoctorContext, view: ClusterView | undefined): Promise<Finding[]> {
  const { host, cri } = context;
  const { networkReady, settings } = await cri.status();
  const directory = settings.cniConfDir ?? CNI_CONF_DIR;
  const [file, ...unused] = await cniConfigFiles(host, directory);
  if (networkReady?.status !== false) {
    return (await failingPlugin(context)).map((finding) => (file ? withConfigFile(finding, file, unused) : finding));
  }

  const evidence = [{ source: cri.socket, lines: [networkReady.message] }];
  if (!file) {
    const pod = view && (await podWithNetwork(view));
    const fix =
      "Check why the CNI add-on's pod is not running on this node. Deleting that pod has it write the file again.";
    const lost = `The pod network is gone: ${directory} has no CNI configuration any more, so the node is NotReady and no new pod can start.`;
    const before = { source: `Pod ${pod && nameOf(pod)}`, lines: [`has the address ${pod?.status?.podIP}`] };
    if (pod)
      return [errorFinding('cni-not-installed', lost, { evidence: [...evidence, before], remedies: [advice(fix)] })];
    const cause = `No pod network is installed: ${directory} has no CNI configuration. Until it does, the node is NotReady and CoreDNS is Pending.`;
    const install = 'Install a CNI add-on. If the cluster has one, check why its pod is not running on this node.';
    return [warningFinding('cni-not-installed', cause, { evidence, remedies: [advice(install)] })];
  }
  const config = tryParseJson((await host.files.read(file)) ?? '');
  if (!digString(digList(config, 'plugins')[0] ?? config, 'type')) {
    const cause = `The pod network's configuration, ${file}, is not JSON that names a plugin.`;
    return [errorFinding('cni-not-working', cause, { evidence, remedies: [advice('Correct or remove that file.')] })];
  }
  const cause = `The runtime has not loaded the pod network's configuration, ${file}. It does not notice every change there, such as a file that was moved in.`;
  return [
    errorFinding('cni-not-working', cause, {
      evidence,
      remedies: [{ kind: 'restart-service', service: runtimeName(cri.socket) }],
    }),
  ];
}

/** A pod on this node that once got an address from the pod network. */
async function podWithNetwork(view: ClusterView): Promise<Pod | undefined> {
  return (await view.localPods()).find(({ spec, status }) => !spec?.hostNetwork && status?.podIP);
}

function withConfigFile(finding: Finding, file: string, unused: string[]): Finding {
  if (unused.length === 0) return { ...finding, cause: `${finding.cause} Its configuration is ${file}.` };
  const cause = `${finding.cause} The runtime uses ${file}, which sorts first, and ignores ${unused.join(', ')}.`;
  const remove = command('If that file is left from an add-on that was removed:', 'mv', file, `${file}.unused`);
  return { ...finding, cause, remedies: [remove, ...finding.remedies] };
}

/** A broken plugin shows only when a pod needs its network. */
async function failingPlugin(context: DoctorContext): Promise<Finding[]> {
  const { log } = context;
  const now = context.host.clock.now();
  const entry = entriesSince(log.entries, now - RECENT_MS, now).findLast(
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
