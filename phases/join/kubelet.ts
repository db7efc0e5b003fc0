import { waitFor } from '../../src/host/wait.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { milliseconds } from '../../src/model/duration.ts';
import { changedIf } from '../../src/model/outcome.ts';
import { kubeconfigPath, KUBELET_CONFIG } from '../../src/model/paths.ts';
import { convergeKubeletCredentials } from '../../src/node/kubelet/certificate.ts';
import { annotateCriSocket } from '../../src/node/node-object.ts';
import { nodeIsRegistered } from '../../src/node/readiness.ts';
import { requireInput } from '../../src/node/require-input.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { pinsOf, publicKeyPin, readCertificates } from '../../src/pki/certificate.ts';
import { CERTIFICATE_MODE } from '../../src/pki/inventory.ts';
import { kubeletStartStep, startKubelet } from '../shared/kubelet-start.ts';
import type { MemberContext } from './context.ts';

/** A file that is there may be a longer bundle, or from before a rotation. It keeps its order, and gains what it lacks. */
async function trustClusterCa({ host, cluster, owner }: MemberContext, path: string): Promise<boolean> {
  const present = await host.files.read(path);
  const pins = pinsOf(present);
  const lacking = readCertificates(cluster.ca).filter((certificate) => !pins.includes(publicKeyPin(certificate)));
  if (present !== undefined && (owner === 'operator' || lacking.length === 0)) return false;
  const content = present ? `${present.trimEnd()}\n${lacking.map(({ pem }) => pem).join('')}` : cluster.ca;
  await host.files.write(path, content, CERTIFICATE_MODE);
  return true;
}

export const joinKubeletStartStep: Step<MemberContext> = {
  ...kubeletStartStep,
  summary: "Get the kubelet's certificate, write its settings, and start or restart it",
  async run(context) {
    const { host, settings, cluster, join } = context;
    const wroteCa: boolean[] = [];
    for (const path of new Set([`${settings.cluster.certificatesDir}/ca.crt`, join.caCertPath])) {
      wroteCa.push(await trustClusterCa(context, path));
    }
    const isSignedHere = isControlPlane(settings) && (await host.files.exists(kubeconfigPath('kubelet')));
    const api = (): ReturnType<typeof cluster.bootstrap> => cluster.bootstrap(context);
    const renewed =
      !isSignedHere && (await convergeKubeletCredentials(context, { server: cluster.server, caPem: cluster.ca, api }));
    return startKubelet(context, renewed || wroteCa.includes(true));
  },
};

export const kubeletWaitBootstrapStep: Step<MemberContext> = {
  name: 'kubelet-wait-bootstrap',
  summary: 'Wait until the Node is registered and its kubelet stays up',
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
    return changedIf(await annotateCriSocket(context, api));
  },
};
