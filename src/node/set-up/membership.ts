// Whether a host may join, or has joined, the cluster that a join command is for.
import type { Node } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { readKubeconfig } from '../../kube/access.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef } from '../../kube/resources.ts';
import type { JoinConfiguration, NodeRegistration } from '../../model/config.ts';
import { refused, type Failure } from '../../model/failure.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { pinsOf } from '../../pki/certificate.ts';
import { hasValidKubeletCertificate } from '../../pki/kubelet-credentials.ts';
import { readyCondition } from '../readiness.ts';

export interface KnownCluster {
  server: string;
  ca: string;
}

function otherCluster(what: string, own: string[], given: string[]): Failure {
  return refused(
    'node-in-other-cluster',
    `This node belongs to another cluster than the join command's: the ${what} differs.`,
    {
      evidence: [
        { source: 'this node', lines: own },
        { source: 'the join command', lines: given },
      ],
      remedies: [command('To move it, losing what it holds, first run:', 'nodeboot', 'reset')],
    },
  );
}

function refuseOtherPins(ownPins: string[], pins: string[]): void {
  if (!ownPins.some((pin) => pins.includes(pin))) throw otherCluster('CA', ownPins, pins);
}

export function refuseOtherCa(ownCa: string, ca: string): void {
  refuseOtherPins(pinsOf(ownCa), pinsOf(ca));
}

/** Judges by what the command itself says, so that a finished node needs neither the network nor a live token. */
export async function refuseOtherCluster(
  host: Host,
  { discovery }: JoinConfiguration,
  own: KnownCluster,
  endpoint?: string,
): Promise<void> {
  const { bootstrapToken, file } = discovery;
  if (file) {
    // A finished node needs no such file any more. Any other goes on to discovery, which reads it and compares again.
    const { value: given } = await attemptRead(() => readKubeconfig(host.files, file.kubeConfigPath));
    if (given?.ca) refuseOtherCa(own.ca, given.ca);
  } else if (bootstrapToken?.caCertHashes.length) {
    refuseOtherPins(pinsOf(own.ca), bootstrapToken.caCertHashes);
  } else if (bootstrapToken && ![endpoint, new URL(own.server).host].includes(bootstrapToken.apiServerEndpoint)) {
    throw otherCluster('address', [new URL(own.server).host], [bootstrapToken.apiServerEndpoint]);
  }
}

/** A Ready Node of this name is this host's own if the host holds its certificate, or its address. */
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
  throw refused('node-name-taken', `A Ready Node named ${registration.name} already exists in the cluster${where}.`, {
    remedies: [
      advice('Give this host another name with --node-name.'),
      command(
        'Or, if the other host is gone for good, on a control plane:',
        'kubectl',
        'delete',
        'node',
        registration.name,
      ),
    ],
  });
}
