import { restartKubelet, waitForNode } from '../src/lifecycle/kubelet.ts';
import { onControlPlane } from '../src/lifecycle/context.ts';
import { renewCredential } from '../src/lifecycle/renew/credentials.ts';
import { renewKubeletClient } from '../src/lifecycle/renew/kubelet.ts';
import { refreshStaticPod } from '../src/lifecycle/roll.ts';
import { waitUntilServed } from '../src/lifecycle/served.ts';
import type { ControlPlaneSettings, NodeSettings } from '../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../src/model/outcome.ts';
import { manifestPath, STATIC_PODS } from '../src/model/paths.ts';
import type { ApiContext, FilesContext } from '../src/node/context.ts';
import { inputsChangedMs } from '../src/node/stale-pods.ts';
import type { Step, Workflow } from '../src/pipeline/phase.ts';
import type { Credential } from '../src/pki/credentials.ts';
import { LEAVES } from '../src/pki/inventory.ts';

export const KUBELET_CLIENT = 'kubelet.conf';
export const KUBELET_SERVING = 'kubelet-serving';

interface Renewal {
  due: Credential[];
  /** Whether the settings are known well enough to add the names that they give and a certificate lacks. */
  addsNames: boolean;
}

export interface RenewContext<Settings extends NodeSettings = NodeSettings> extends ApiContext<Settings>, Renewal {
  /** The kubelet's serving certificate, where it signs that itself. */
  kubeletCertPath?: string;
}

type ControlPlaneStep = Step<RenewContext<ControlPlaneSettings>>;

/** An API server signs a certificate for talking to itself as it starts, which may last only a year. */
const API_SERVER_MAX_AGE_MS = 30 * 86_400_000;

export const signStep: Step<FilesContext<ControlPlaneSettings> & Renewal> = {
  name: 'sign',
  summary: "Sign the control plane's certificates and kubeconfigs again",
  async run(work) {
    const due = work.due.filter(({ name }) => name !== KUBELET_CLIENT && name !== KUBELET_SERVING);
    for (const credential of due) {
      const { certificate, name } = credential;
      const wanted = LEAVES.find((leaf) => leaf.name === name)?.identity(work.settings).altNames ?? [];
      const altNames = [...new Set([...(certificate?.altNames ?? []), ...(work.addsNames ? wanted : [])])];
      await renewCredential(work, credential, certificate && { ...certificate, altNames });
    }
    return changedIf(due.length > 0);
  },
};

const kubeletStep: Step<RenewContext> = {
  name: 'kubelet',
  summary: "Renew the kubelet's certificates, and restart it",
  async run(work) {
    const { host, journal, due } = work;
    const [client, serving] = [KUBELET_CLIENT, KUBELET_SERVING].map((name) => due.find((one) => one.name === name));
    if (client ?? serving) await journal.record((data) => (data.kubeletRestartDue = true));
    if (!journal.data.kubeletRestartDue) return unchanged();
    if (client) await renewKubeletClient(work, client.certificate);
    // A kubelet that finds neither file makes both.
    for (const path of serving ? [serving.path, serving.path.replace(/\.crt$/, '.key')] : [])
      await host.files.remove(path);
    await restartKubelet(work);
    await journal.record((data) => delete data.kubeletRestartDue);
    return changedIf(true);
  },
};

const restartSteps = STATIC_PODS.map((name): ControlPlaneStep => ({
  name: name.replace('kube-', ''),
  summary: `Restart ${name} if it cannot reload, and wait until it works`,
  async run(work) {
    const { host, due } = work;
    if (!(await host.files.exists(manifestPath(name)))) return skipped(`this node runs no ${name}`);
    const isAged = name === 'kube-apiserver' && due.some((one) => one.name === 'apiserver');
    const staleBeforeMs = isAged ? host.clock.now() - API_SERVER_MAX_AGE_MS : await inputsChangedMs(host, name);
    return changedIf(await refreshStaticPod(work, name, staleBeforeMs));
  },
}));

const verifyStep: Step<RenewContext> = {
  name: 'verify',
  summary: 'Check what is served, and that the kubelet reports to the cluster',
  async run(work) {
    const checked = await waitUntilServed(work, work.kubeletCertPath);
    await waitForNode(work);
    return unchanged(checked.join(', '));
  },
};

/** Its phases run one at a time. */
export const renewWorkflow: Workflow<RenewContext> = {
  command: 'certs renew',
  phases: [
    onControlPlane<RenewContext>(signStep),
    kubeletStep,
    onControlPlane<RenewContext>({
      name: 'restart',
      summary: 'Restart what reads a certificate only once',
      phases: restartSteps,
    }),
    verifyStep,
  ],
};
