import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import { waitFor } from '../../src/host/wait.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { kubeconfigPath, KUBELET_CONFIG } from '../../src/model/paths.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { mayReplace } from '../../src/node/converge-file.ts';
import { convergeKubeletCredentials } from '../../src/node/kubelet/certificate.ts';
import { annotateCriSocket, labelNode } from '../../src/node/node-object.ts';
import { nodeIsRegistered } from '../../src/node/readiness.ts';
import { requireInput } from '../../src/node/require-input.ts';
import type { JoinInput } from '../../src/node/set-up/join.ts';
import { claimName } from '../../src/node/set-up/membership.ts';
import { checkReusedNode } from '../../src/node/set-up/reused-node.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { pinsOf, publicKeyPin, readCertificates } from '../../src/pki/certificate.ts';
import { CERTIFICATE_MODE } from '../../src/pki/inventory.ts';
import { kubeletStartStep } from '../shared/kubelet-start.ts';

/** Appends the cluster's CAs that the file lacks. It may be a longer bundle, or predate a CA rotation. */
async function trustClusterCa(context: NodeContext<JoinInput>, path: string): Promise<boolean> {
  const { files } = context.host;
  const { ca } = context.input.cluster;
  const present = await files.read(path);
  const pins = pinsOf(present);
  const lacking = readCertificates(ca).filter((certificate) => !pins.includes(publicKeyPin(certificate)));
  if (present !== undefined && (lacking.length === 0 || !mayReplace(context, path))) return false;
  const content = present ? `${present.trimEnd()}\n${lacking.map(({ pem }) => pem).join('')}` : ca;
  await files.write(path, content, CERTIFICATE_MODE);
  return true;
}

async function getCredentials(context: NodeContext<JoinInput>, isActive: boolean): Promise<boolean> {
  const { host, settings } = context;
  const { cluster, join } = context.input;
  // Again, since scripts often skip preflight. A host that has its credential has been through this.
  if (!isControlPlane(settings) && !(await host.files.exists(kubeconfigPath('kubelet'))) && context.overwrite) {
    enforceChecks(context, settings, await checkReusedNode(context, await cluster.bootstrap(context)));
  }
  const changes: boolean[] = [];
  for (const path of new Set([`${settings.cluster.certificatesDir}/ca.crt`, join.caCertPath])) {
    changes.push(await trustClusterCa(context, path));
  }
  const isSignedHere = isControlPlane(settings) && (await host.files.exists(kubeconfigPath('kubelet')));
  const access = { server: cluster.server, caPem: cluster.ca, api: () => cluster.bootstrap(context) };
  if (!isSignedHere) changes.push(await convergeKubeletCredentials(context, access));
  // A control plane's name is also its etcd member's, which etcd admits one at a time.
  if (context.overwrite && !isControlPlane(settings) && !isActive) {
    await host.settle(async () => claimName(host, await context.api(), settings.node.name));
  }
  return changes.includes(true);
}

export const joinKubeletStartStep: Step<NodeContext<JoinInput>> = {
  ...kubeletStartStep(getCredentials),
  summary: "Get the kubelet's certificate, write its settings, and start or restart it",
};

export const kubeletWaitBootstrapStep: Step<NodeContext> = {
  name: 'kubelet-wait-bootstrap',
  summary: 'Wait until the Node is registered and its kubelet stays up',
  showsAsDone: true,
  async run(context) {
    const { host, settings } = context;
    await requireInput(host, KUBELET_CONFIG, 'join phase kubelet-start');
    const [api, watch] = await Promise.all([context.api(), context.watch()]);
    await waitFor(context, {
      what: 'the Node to register',
      timeoutMs: milliseconds(settings.timeouts.kubeletHealthCheck),
      watch: watch.over([]),
      async until() {
        const [isUp, registered] = await Promise.all([watch.kubeletIsUp(), nodeIsRegistered(api, settings.node.name)]);
        return isUp && registered;
      },
    });
    return changedIf([await annotateCriSocket(context), context.overwrite && (await labelNode(context))]);
  },
};
