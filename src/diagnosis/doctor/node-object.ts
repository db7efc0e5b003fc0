// Whether the cluster's Node is this host, and is Ready.
import type { Node } from 'kubernetes-types/core/v1';
import { argumentsOf } from '../../host/process-table.ts';
import { nodeRef } from '../../kube/resources.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath, KUBELET_DIR, KUBELET_FLAGS_ENV } from '../../model/paths.ts';
import { advice, command, inspect } from '../../model/remedy.ts';
import { hasAddress } from '../checks/addresses.ts';
import { evictionSignals } from '../checks/eviction.ts';
import { checkPodRange, NO_POD_NETWORK, pressuresOf, readyCondition, STARTING } from '../cluster/nodes.ts';
import { READ_KUBELET_LOG } from '../components/component-finding.ts';
import { explainRefusal, refusalsIn } from '../components/kubelet-log.ts';
import { entriesSince } from '../logs/entries.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

/** The kubelet tries to register every 7 s at the longest. */
const RECENT_MS = 30_000;

/** The kubelet takes its Node's name from the host name at each start, but its certificate is for one name only. */
export async function examineName({ host, init, node }: DoctorContext): Promise<Finding[]> {
  const { pid } = await init.state('kubelet');
  const running = pid === undefined ? [] : parseArguments(await argumentsOf(host.files, pid));
  const override =
    argumentValue(running, 'hostname-override') ?? argumentValue(node.kubeletArguments, 'hostname-override');
  const name = (override || host.machine.hostname).trim().toLowerCase();
  if (name === node.name) return [];
  const what = override ? `The kubelet's --hostname-override is ${name}` : `The host name has changed to ${name}`;
  const cause = `${what}, but the kubelet's certificate is for the Node ${node.name}, and is not accepted for any other.`;
  const keep = `set --hostname-override=${node.name} in ${KUBELET_FLAGS_ENV}`;
  return [
    errorFinding('node-name-changed', cause, {
      evidence: [{ source: kubeconfigPath('kubelet'), lines: [`CN=system:node:${node.name}`] }],
      remedies: [
        override
          ? advice(`Remove that flag, or ${keep}.`)
          : command(
              `To keep the new host name, ${keep}. Or restore the old one, in /etc/hostname too:`,
              'hostname',
              node.name,
            ),
        { kind: 'restart-service', service: 'kubelet' },
      ],
    }),
  ];
}

export async function examineNodeObject(context: DoctorContext, view: ClusterView): Promise<Finding[]> {
  const node = await view.api.get<Node>(nodeRef(context.nodeName));
  if (!node) return [await explainNoNode(context)];
  return [
    ...(await findOtherHost(context, node)),
    ...notReady(context, node),
    ...(await Promise.all(pressuresOf(node).map((type) => explainPressure(context, type)))),
    ...[await checkPodRange(view, context.nodeName)].filter((one) => one !== undefined),
  ];
}

async function explainNoNode(context: DoctorContext): Promise<Finding> {
  const { host, log, nodeName } = context;
  const now = host.clock.now();
  const refusal = refusalsIn({ ...log, entries: entriesSince(log.entries, now - RECENT_MS, now) }).at(-1);
  if (refusal) return explainRefusal(context, log, refusal);
  const cause = `The cluster has no Node ${nodeName}. The kubelet registers its Node only at startup.`;
  return errorFinding('kubelet-not-registered', cause, {
    remedies: [{ kind: 'restart-service', service: 'kubelet' }, READ_KUBELET_LOG],
  });
}

/** Two kubelets with one name overwrite each other's status. A cloud may give a Node an address that no interface has. */
async function findOtherHost({ host, nodeName }: DoctorContext, node: Node): Promise<Finding[]> {
  const addresses = (node.status?.addresses ?? [])
    .filter(({ type }) => type === 'InternalIP')
    .map(({ address }) => address);
  const isOwn = addresses.length === 0 || addresses.some((address) => hasAddress(host, address));
  if (isOwn || node.spec?.providerID || readyCondition(node).status === 'Unknown') return [];
  const cause = `The Node ${nodeName} has the address ${addresses.join(' and ')}, which is not this host's. Another host has joined under the same name, or the kubelet's node-ip is wrong.`;
  return [
    errorFinding('node-name-taken', cause, {
      evidence: [
        {
          source: `Node ${nodeName}`,
          lines: [`InternalIP ${addresses.join(', ')}`, `machineID ${node.status?.nodeInfo?.machineID}`],
        },
      ],
      remedies: [advice('Reset one of the two hosts, and join it again with another --node-name.')],
    }),
  ];
}

function notReady({ nodeName }: DoctorContext, node: Node): Finding[] {
  const { status, message = '', lastTransitionTime } = readyCondition(node);
  // The pod network has its own finding.
  if (status === undefined || status === 'True' || STARTING.test(message) || NO_POD_NETWORK.test(message)) return [];
  return [
    errorFinding('node-not-ready', `The Node ${nodeName} is not Ready: ${message.replace(/\.$/, '')}.`, {
      evidence: [{ source: `Node ${nodeName}`, lines: [`Ready is ${status} since ${lastTransitionTime}`] }],
      remedies: [READ_KUBELET_LOG],
    }),
  ];
}

async function explainPressure({ host, cri, node }: DoctorContext, type: string): Promise<Finding> {
  const nodefs = argumentValue(node.kubeletArguments, 'root-dir') ?? KUBELET_DIR;
  const imagefs = (await cri.status()).settings.root ?? nodefs;
  const evictionHard = argumentValue(node.kubeletArguments, 'eviction-hard') ?? node.kubeletConfig['evictionHard'];
  const signals = (await evictionSignals(host, evictionHard, { nodefs, imagefs }))
    .filter(({ condition }) => condition === type)
    .toSorted((one, other) => Number(other.isCrossed) - Number(one.isCrossed));
  const lines = signals.map(
    ({ state, name, threshold }) =>
      `${state}, and ${name} ${threshold ? `evicts below ${threshold}` : 'has no hard threshold'}`,
  );
  const cause = `The node reports ${type}, so the kubelet evicts pods and admits no new ones.${lines[0] ? ` ${lines[0]}.` : ''}`;
  const fix = advice(
    'Free up that resource, or change evictionHard. The condition stays for five more minutes by default.',
  );
  return errorFinding('node-pressure', cause, {
    evidence: lines.length > 0 ? [{ source: 'this host', lines }] : [],
    remedies: [
      fix,
      ...(type === 'DiskPressure' ? [inspect('du', '-xhd2', ...new Set([nodefs, imagefs, '/var/log']))] : []),
    ],
  });
}
