import { CriClient } from '../../src/cri/client.ts';
import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import type { KubeClient } from '../../src/kube/client.ts';
import { checkDrained } from '../../src/lifecycle/checks.ts';
import { onControlPlane, type ChangeContext, type ChangeWork } from '../../src/lifecycle/context.ts';
import { restartKubelet, restartKubeletIfChanged, waitForNode } from '../../src/lifecycle/kubelet.ts';
import { isKubelets, KUBELET_CLIENT, KUBELET_SERVING } from '../../src/lifecycle/renew/due.ts';
import { renewKubeletClient } from '../../src/lifecycle/renew/kubelet.ts';
import { convergeRunningPod, refreshStaticPod } from '../../src/lifecycle/roll.ts';
import { waitUntilServed } from '../../src/lifecycle/served.ts';
import { reversible, type ChangeWorkflow } from '../../src/lifecycle/transaction.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../../src/model/paths.ts';
import { renewCredential } from '../../src/node/certificates/renew.ts';
import type { FilesContext } from '../../src/node/context.ts';
import { markUnknown, runningContainers } from '../../src/node/loaded-inputs.ts';
import type { Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import type { Credential } from '../../src/pki/credentials.ts';
import { LEAVES, type AuthorityName } from '../../src/pki/inventory.ts';

interface Renewal {
  due: Credential[];
  /** Whether the settings are known well enough to add the names that they give and a certificate lacks. */
  addsNames: boolean;
}

export interface RenewContext<Settings extends NodeSettings = NodeSettings> extends ChangeContext<Settings>, Renewal {
  /** The kubelet's serving certificate, where it signs that itself. */
  kubeletCertPath?: string;
  /** The CAs that the operator has replaced since they signed what is due. */
  replacedAuthorities: AuthorityName[];
  /** Absent where the cluster does not answer. */
  live?: KubeClient;
}

type ControlPlaneStep = Step<RenewContext<ControlPlaneSettings>>;

/** An API server signs a certificate for talking to itself as it starts, which may last only a year. */
const API_SERVER_MAX_AGE_MS = 30 * 86_400_000;

const preflightStep: Step<RenewContext> = {
  name: 'preflight',
  summary: 'Check the clock, and that the kubelet can restart',
  async run(context) {
    const { host, settings, due, live } = context;
    enforceChecks(context, { node: settings.node }, [
      ...(isControlPlane(settings) ? await checkClockForSigning(host, settings) : []),
      ...(live && due.some(isKubelets) ? await checkDrained(host, live, settings.node.name) : []),
    ]);
    return unchanged();
  },
};

export const signStep: Step<FilesContext<ControlPlaneSettings> & Renewal> = {
  name: 'sign',
  summary: "Sign the control plane's certificates and kubeconfigs again",
  async run(context) {
    const due = context.due.filter((one) => !isKubelets(one));
    for (const credential of due) {
      const { certificate, name } = credential;
      const wanted = LEAVES.find((leaf) => leaf.name === name)?.identity(context.settings).altNames ?? [];
      const altNames = [...new Set([...(certificate?.altNames ?? []), ...(context.addsNames ? wanted : [])])];
      await renewCredential(context, credential, certificate && { ...certificate, altNames });
    }
    return changedIf(due.length > 0);
  },
};

const kubeletStep: Step<RenewContext> = {
  name: 'kubelet',
  summary: "Renew the kubelet's certificates, and restart it",
  async run(context) {
    const { host, journal, due } = context;
    const [client, serving] = [KUBELET_CLIENT, KUBELET_SERVING].map((name) => due.find((one) => one.name === name));
    if (!client && !serving) return changedIf(await restartKubeletIfChanged(context));
    await markUnknown(
      journal,
      [client?.path, serving?.path].flatMap((path) => path ?? []),
    );
    if (client) await renewKubeletClient(context, client.certificate);
    // A kubelet that finds neither file makes both.
    for (const path of serving ? [serving.path, serving.path.replace(/\.crt$/, '.key')] : [])
      await host.files.remove(path);
    await restartKubelet(context);
    return changedIf(true);
  },
};

/** Neither etcd nor the API server takes up a new CA for its own connections while it runs. */
async function cannotReload(context: RenewContext & ChangeWork, name: StaticPodName): Promise<boolean> {
  const { host, settings, due, replacedAuthorities } = context;
  if (name === 'etcd') return replacedAuthorities.includes('etcd-ca');
  if (name !== 'kube-apiserver') return false;
  if (replacedAuthorities.length > 0 || !due.some((one) => one.name === 'apiserver'))
    return replacedAuthorities.length > 0;
  const running = await runningContainers(new CriClient(host, settings.node.criSocket), name);
  return running.some(({ createdMs }) => createdMs < host.clock.now() - API_SERVER_MAX_AGE_MS);
}

const restartSteps = STATIC_PODS.map((name): ControlPlaneStep => ({
  name: name.replace('kube-', ''),
  summary: `Restart ${name} if it cannot reload, and wait until it works`,
  async run(context) {
    if (!(await context.host.files.exists(manifestPath(name)))) return skipped(`this node runs no ${name}`);
    if (await cannotReload(context, name)) return changedIf(await refreshStaticPod(context, name, { restart: true }));
    return changedIf(await convergeRunningPod(context, name));
  },
}));

const verifyStep: Step<RenewContext> = {
  name: 'verify',
  summary: 'Check what is served, and that the kubelet reports to the cluster',
  async run(context) {
    const checked = await waitUntilServed(context, context.kubeletCertPath);
    await waitForNode(context);
    return unchanged(checked.join(', '));
  },
};

export const renewWorkflow: ChangeWorkflow<RenewContext> = {
  command: 'certs renew',
  phases: [
    preflightStep,
    reversible(onControlPlane<RenewContext>(signStep)),
    reversible(kubeletStep),
    reversible(
      onControlPlane<RenewContext>({
        name: 'restart',
        summary: 'Restart what reads a certificate only once',
        phases: restartSteps,
      }),
    ),
    reversible(verifyStep),
  ],
};
