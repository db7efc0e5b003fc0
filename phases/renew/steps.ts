import { enforceChecks } from '../../src/diagnosis/preflight.ts';
import { checkDrained } from '../../src/lifecycle/checks.ts';
import { restartKubeletIfChanged, waitForNode } from '../../src/lifecycle/kubelet.ts';
import { liveClient } from '../../src/lifecycle/open-node.ts';
import { isKubeletCredential, KUBELET_CLIENT } from '../../src/lifecycle/renew/due.ts';
import { renewKubeletClient } from '../../src/lifecycle/renew/kubelet.ts';
import type { RenewInput } from '../../src/lifecycle/renew/prepare.ts';
import { convergeRunningPod, refreshStaticPod } from '../../src/lifecycle/roll.ts';
import { waitUntilServed } from '../../src/lifecycle/served.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import { manifestPath, STATIC_PODS, type StaticPodName } from '../../src/model/paths.ts';
import { bindBeforeRenewal } from '../../src/node/certificates/kubelet-client.ts';
import type { ControlPlaneContext, NodeContext } from '../../src/node/context.ts';
import { markUnknown, runningContainers } from '../../src/node/loaded-inputs.ts';
import type { Group, Step } from '../../src/pipeline/phase.ts';
import { checkClockForSigning } from '../../src/pki/clock.ts';
import { renewCertsStep } from '../shared/certs.ts';

/** The API server creates its loopback certificate at startup, and that may be valid for only a year. */
const API_SERVER_MAX_AGE_MS = 30 * 86_400_000;

export const preflightStep: Step<NodeContext<RenewInput>> = {
  name: 'preflight',
  summary: 'Check the clock, and that the kubelet can restart',
  isCheck: true,
  async run(context) {
    const { host, settings } = context;
    const { due, node } = context.input;
    const restartsKubelet = node.source === 'cluster' && due.some(isKubeletCredential);
    enforceChecks(context, settings, [
      ...(isControlPlane(settings) ? await checkClockForSigning(host, settings) : []),
      ...(restartsKubelet ? await checkDrained(host, await liveClient(context, node), settings.node.name) : []),
    ]);
    return unchanged();
  },
};

export const signStep: Step<ControlPlaneContext<RenewInput>> = {
  ...renewCertsStep,
  run: async (context) => renewCertsStep.run(await bindBeforeRenewal(context)),
};

export const kubeletStep: Step<NodeContext<RenewInput>> = {
  name: 'kubelet',
  summary: "Renew the kubelet's certificates, and restart it",
  async run(context) {
    const due = context.input.due.filter(isKubeletCredential);
    const paths = due.map(({ path }) => path);
    await markUnknown(context.journal, paths);
    for (const { name, path, certificate } of due) {
      if (name === KUBELET_CLIENT) await renewKubeletClient(context, certificate);
      // A kubelet that finds neither file of its serving certificate generates both.
      else for (const file of [path, path.replace(/\.crt$/, '.key')]) await context.host.files.remove(file);
    }
    return changedIf(await restartKubeletIfChanged(context));
  },
};

/** Neither etcd nor the API server reloads the CA for its own connections. */
async function cannotReload({ host, cri, input }: NodeContext<RenewInput>, name: StaticPodName): Promise<boolean> {
  const { due, replacedAuthorities } = input;
  if (name === 'etcd') return replacedAuthorities.includes('etcd-ca');
  if (name !== 'kube-apiserver') return false;
  if (replacedAuthorities.length > 0) return true;
  const running = due.some((one) => one.name === 'apiserver') ? await runningContainers(cri, name) : [];
  return running.some(({ createdMs }) => createdMs < host.clock.now() - API_SERVER_MAX_AGE_MS);
}

export const restartPhase: Group<ControlPlaneContext<RenewInput>> = {
  name: 'restart',
  summary: 'Restart the components that do not reload certificates',
  phases: STATIC_PODS.map((name) => ({
    name: name.replace('kube-', ''),
    summary: `Restart ${name} if it cannot reload, and wait until it is healthy`,
    async run(context) {
      if (!(await context.host.files.exists(manifestPath(name)))) return skipped(`${name} does not run on this node`);
      if (await cannotReload(context, name)) return changedIf(await refreshStaticPod(context, name, { restart: true }));
      return changedIf(await convergeRunningPod(context, name));
    },
  })),
};

export const verifyStep: Step<NodeContext<RenewInput>> = {
  name: 'verify',
  summary: 'Check the served certificates, and that the kubelet reports to the cluster',
  showsAsDone: true,
  async run(context) {
    const checked = await waitUntilServed(context, context.input.kubeletCertPath);
    await waitForNode(context);
    return unchanged(checked.join(', '));
  },
};
