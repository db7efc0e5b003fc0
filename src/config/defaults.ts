// The defaults of a node's own settings. They are kubeadm's, except that images are pulled in parallel.
import { resolve } from 'node:path';
import type { Host } from '../host/host.ts';
import { defaultAddress } from '../host/routes.ts';
import { canonicalAddress, familyOf, scopeOf, type Family } from '../model/addresses.ts';
import { argumentValue } from '../model/arguments.ts';
import type {
  ApiEndpoint,
  Argument,
  BootstrapToken,
  Duration,
  NodeConfiguration,
  NodeRegistration,
  Timeouts,
} from '../model/config.ts';
import { formatDuration, milliseconds } from '../model/duration.ts';
import { invalid } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import type { EndpointFields, InitDocument, JoinDocument, RegistrationFields } from './schema/node.ts';

export const DEFAULT_BIND_PORT = 6443;
export const DEFAULT_CRI_SOCKET = 'unix:///var/run/containerd/containerd.sock';
export const CONTROL_PLANE_TAINT = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };

export const DEFAULT_TIMEOUTS: Timeouts = {
  controlPlaneComponentHealthCheck: '4m0s',
  discovery: '5m0s',
  etcdAPICall: '2m0s',
  kubeletHealthCheck: '4m0s',
  kubernetesAPICall: '1m0s',
  tlsBootstrap: '5m0s',
  upgradeManifests: '5m0s',
};

const KNOWN_CRI_SOCKETS = [DEFAULT_CRI_SOCKET, 'unix:///var/run/crio/crio.sock', 'unix:///var/run/cri-dockerd.sock'];
const SOCKET_TIMEOUT_MS = 1000;

/** As Go prints it, so that equal durations are equal texts. */
export function canonicalDuration(duration: Duration): Duration {
  return formatDuration(Math.ceil(milliseconds(duration)));
}

export function completeTimeouts(given: Partial<Timeouts> = {}): Timeouts {
  const canonical = Object.entries(given).map(([name, value]) => [name, canonicalDuration(value)] as const);
  return { ...DEFAULT_TIMEOUTS, ...Object.fromEntries(canonical) };
}

export function completeArguments(list: { name: string; value?: string }[]): Argument[] {
  return list.map(({ name, value = '' }) => ({ name, value }));
}

export function completePatches(host: Host, given?: { directory?: string }): { directory: string } | undefined {
  return given?.directory ? { directory: resolve(host.machine.workingDirectory, given.directory) } : undefined;
}

export function completeToken(given: NonNullable<InitDocument['bootstrapTokens']>[number]): BootstrapToken {
  return {
    ...given,
    ...(given.expires ? {} : { ttl: canonicalDuration(given.ttl ?? '24h') }),
    usages: given.usages?.length ? given.usages : ['signing', 'authentication'],
    groups: given.groups?.length ? given.groups : ['system:bootstrappers:kubeadm:default-node-token'],
  };
}

/** The known socket that accepts connections. With none, containerd's, which preflight then reports. */
export async function detectCriSocket(host: Host): Promise<string> {
  const probes = KNOWN_CRI_SOCKETS.map((socket) =>
    host.network.connect({ path: socket.slice('unix://'.length) }, SOCKET_TIMEOUT_MS).then(
      () => [socket],
      () => [],
    ),
  );
  const answering = (await Promise.all(probes)).flat();
  if (answering.length > 1) {
    throw invalid('cri-socket-ambiguous', `Several container runtimes are running: ${answering.join(', ')}.`, {
      remedies: [advice('Choose one with --cri-socket or nodeRegistration.criSocket.')],
    });
  }
  return answering[0] ?? DEFAULT_CRI_SOCKET;
}

export function nodeNameOf(host: Host, given: RegistrationFields = {}): string {
  // The kubelet follows its flag, and the node's certificate must carry the name that the kubelet uses.
  const override = argumentValue(completeArguments(given.kubeletExtraArgs ?? []), 'hostname-override');
  return (override || given.name || host.machine.hostname).trim().toLowerCase();
}

export async function defaultNodeRegistration(
  host: Host,
  { controlPlane }: { controlPlane: boolean },
  given: RegistrationFields = {},
): Promise<NodeRegistration> {
  return {
    name: nodeNameOf(host, given),
    criSocket: given.criSocket ?? (await detectCriSocket(host)),
    taints: given.taints ?? (controlPlane ? [{ ...CONTROL_PLANE_TAINT }] : []),
    kubeletExtraArgs: completeArguments(given.kubeletExtraArgs ?? []),
    ignorePreflightErrors: given.ignorePreflightErrors ?? [],
    imagePullPolicy: given.imagePullPolicy ?? 'IfNotPresent',
    imagePullSerial: given.imagePullSerial ?? false,
  };
}

export async function completeNode(
  host: Host,
  given: InitDocument | JoinDocument,
  role: { controlPlane: boolean },
): Promise<NodeConfiguration> {
  return {
    nodeRegistration: await defaultNodeRegistration(host, role, given.nodeRegistration),
    timeouts: completeTimeouts(given.timeouts),
    skipPhases: given.skipPhases ?? [],
    dryRun: given.dryRun ?? false,
    patches: completePatches(host, given.patches),
  };
}

async function advertisedAddress(host: Host, given: string | undefined, preferred: Family): Promise<string> {
  if (given === undefined || scopeOf(given) === 'unspecified') {
    // Without a default route there is none. Preflight refuses that, and what needs no address still works.
    return (await defaultAddress(host, given === undefined ? preferred : familyOf(given))) ?? '0.0.0.0';
  }
  if (scopeOf(given) !== 'loopback') return canonicalAddress(given);
  // Hosts that route by BGP keep their address on the loopback interface.
  const onLoopback = host.network.addresses().filter((one) => one.interface === 'lo' && one.family === familyOf(given));
  return onLoopback.find(({ address }) => scopeOf(address) === 'global')?.address ?? given;
}

export async function completeEndpoint(
  host: Host,
  given: EndpointFields = {},
  family: Family = 4,
): Promise<ApiEndpoint> {
  return {
    advertiseAddress: await advertisedAddress(host, given.advertiseAddress, family),
    bindPort: given.bindPort || DEFAULT_BIND_PORT,
  };
}
