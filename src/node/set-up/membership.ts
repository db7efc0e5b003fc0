// Whether a host may join, or has joined, the cluster that a join command is for.
import type { Lease } from 'kubernetes-types/coordination/v1';
import type { Node } from 'kubernetes-types/core/v1';
import { hasAddress } from '../../diagnosis/checks/addresses.ts';
import { readyCondition } from '../../diagnosis/cluster/nodes.ts';
import type { Host } from '../../host/host.ts';
import { defaultAddress } from '../../host/routes.ts';
import { readKubeconfig } from '../../kube/access.ts';
import { unlessStatus, type KubeClient } from '../../kube/client.ts';
import { nodeRef, referenceTo } from '../../kube/resources.ts';
import type { JoinConfiguration, NodeRegistration } from '../../model/config.ts';
import { failed, refused, type Failure } from '../../model/failure.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { pinsOf } from '../../pki/certificate.ts';
import { hasValidKubeletCertificate } from '../../pki/kubelet-credentials.ts';

export interface KnownCluster {
  server: string;
  ca: string;
}

function otherCluster(what: string, own: string[], given: string[]): Failure {
  const cause = `This node belongs to a different cluster than the one in the join command: the ${what} differs.`;
  return refused('node-in-other-cluster', cause, {
    evidence: [
      { source: 'this node', lines: own },
      { source: 'the join command', lines: given },
    ],
    remedies: [command('To move it to the other cluster, deleting its data, first run:', 'nodeboot', 'reset')],
  });
}

function refuseOtherPins(ownPins: string[], pins: string[]): void {
  if (!ownPins.some((pin) => pins.includes(pin))) throw otherCluster('CA', ownPins, pins);
}

export function refuseOtherCa(ownCa: string, ca: string): void {
  refuseOtherPins(pinsOf(ownCa), pinsOf(ca));
}

/** Uses only the command's own arguments, so that a node that is already set up needs no network or valid token. */
export async function refuseOtherCluster(
  host: Host,
  { discovery }: JoinConfiguration,
  own: KnownCluster,
  endpoint?: string,
): Promise<void> {
  const { bootstrapToken, file } = discovery;
  if (file) {
    // A node that is already set up no longer needs the file. On any other, discovery reads it and compares again.
    const { value: given } = await attemptRead(() => readKubeconfig(host.files, file.kubeConfigPath));
    if (given?.ca) refuseOtherCa(own.ca, given.ca);
  } else if (bootstrapToken?.caCertHashes.length) {
    refuseOtherPins(pinsOf(own.ca), bootstrapToken.caCertHashes);
  } else if (bootstrapToken && ![endpoint, new URL(own.server).host].includes(bootstrapToken.apiServerEndpoint)) {
    throw otherCluster('address', [new URL(own.server).host], [bootstrapToken.apiServerEndpoint]);
  }
}

/** Refuses if a Ready Node has this name, unless this host has that Node's certificate or address. */
export async function refuseTakenName(
  host: Host,
  api: KubeClient,
  registration: NodeRegistration,
  ca: string,
): Promise<void> {
  const node = await api.get<Node>(nodeRef(registration.name));
  if (readyCondition(node).status !== 'True' || (await hasValidKubeletCertificate(host, registration, ca))) return;
  const addresses =
    node?.status?.addresses?.filter(({ type }) => type === 'InternalIP').map(({ address }) => address) ?? [];
  if (host.network.addresses().some(({ address }) => addresses.includes(address))) return;
  const where = addresses.length > 0 ? `, at ${addresses.join(' and ')}` : '';
  const deleteNode = ['kubectl', 'delete', 'node', registration.name];
  throw refused('node-name-taken', `A Ready Node named ${registration.name} already exists in the cluster${where}.`, {
    remedies: [
      advice('Give this host another name with --node-name.'),
      command('Or, if the other host no longer exists, on a control plane:', ...deleteNode),
    ],
  });
}

const CLAIMED_BY = 'nodeboot/address';
const LEASE_SECONDS = 40;

/**
 * Two hosts that join at once under one name both find it free. Only one can create the Node's Lease, which its kubelet
 * then renews. `api` has the kubelet's credential.
 */
export async function claimName(host: Host, api: KubeClient, name: string): Promise<void> {
  const now = host.clock.now();
  const lease: Lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name, namespace: 'kube-node-lease', annotations: { [CLAIMED_BY]: (await defaultAddress(host)) ?? '' } },
    spec: {
      holderIdentity: name,
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: new Date(now).toISOString().replace('Z', '000Z'),
    },
  };
  if (await unlessStatus(409, api.create(lease))) return;
  const present = await api.get<Lease>(referenceTo(lease));
  const address = present?.metadata?.annotations?.[CLAIMED_BY];
  const isHeld = now - Date.parse(present?.spec?.renewTime ?? '') < LEASE_SECONDS * 1000;
  if (!address || !isHeld || hasAddress(host, address)) return;
  throw failed('node-name-taken', `Another host, at ${address}, has just joined the cluster under the name ${name}.`, {
    remedies: [advice('Run nodeboot reset on this host, and join it with another --node-name.')],
  });
}
