import { installedKubeletVersion } from '../../src/config/kubelet-version.ts';
import { defaultNodeRegistration, detectCriSocket } from '../../src/config/defaults.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { loadCluster } from '../../src/config/load-init.ts';
import { checkContext } from '../../src/diagnosis/checks/context.ts';
import { checkPrograms } from '../../src/diagnosis/checks/programs.ts';
import { checkRuntime } from '../../src/diagnosis/checks/runtime.ts';
import { createInstallContext, type InstallContext, type InstallOptions } from '../../src/install/context.ts';
import { installInput } from '../../src/install/plan.ts';
import { warningFinding } from '../../src/model/finding.ts';
import { proxyVariables } from '../../src/model/proxy.ts';
import { advice } from '../../src/model/remedy.ts';
import { compareVersions, versionOf } from '../../src/model/version.ts';
import { initSystemToRecord } from '../../src/node/set-up/options.ts';
import type { Workflow } from '../../src/pipeline/phase.ts';
import type { InstallRecord } from '../../src/state/journal.ts';
import { lockAndReadState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { installSteps } from './steps.ts';

export const installWorkflow: Workflow<InstallContext> = { command: 'install', phases: installSteps };

/** Returns all that nodeboot has installed on this host. */
export async function runInstall(
  session: Session,
  flags: FlagValues & { 'init-system'?: string },
  options: InstallOptions,
): Promise<InstallRecord['programs']> {
  const { host, report } = session;
  const state = await lockAndReadState(session);
  const { journal, node } = state;
  // Only `upgrade` changes the version of a node, even of one that has lost its kubelet.
  const ofNode =
    node &&
    (journal.data.install?.programs.kubelet?.version ??
      journal.data.settings?.cluster.kubernetesVersion ??
      node.kubernetesVersion);
  const { criSocket, ...loaded } = await loadCluster(host, flags, ofNode ?? options.bundle?.kubernetesVersion);
  loaded.findings.forEach(report);
  // `upgrade apply` rolls kube-proxy and CoreDNS on every node, so each needs the new images before that.
  const bundled = options.bundle?.kubernetesVersion;
  const isAhead = !!ofNode && !!bundled && compareVersions(versionOf(bundled), versionOf(ofNode)) > 0;
  const cluster = isAhead ? { ...loaded.cluster, kubernetesVersion: bundled } : loaded.cluster;
  const initSystem = initSystemToRecord(host, state, { initSystem: flags['init-system'] });
  const proxyEnvironment = proxyVariables(host.machine.environment);
  const request = { ...options, cluster, proxyEnvironment, initSystem, isWorker: node?.role === 'worker' };
  const input = installInput(host, journal, { ...request, occasion: node ? 'node' : 'set-up' });
  const context = await createInstallContext(
    session,
    journal,
    criSocket ?? node?.criSocket ?? (await detectCriSocket(host)),
    isAhead ? { ...input, programs: async () => [] } : input,
  );
  session.offerResume();
  await session.run(installWorkflow, context, { omit: isAhead ? ['programs', 'runtime'] : [] });

  const kubelet = await installedKubeletVersion(host);
  const registration = await defaultNodeRegistration(host, { controlPlane: false }, { criSocket: context.cri.socket });
  const checks = checkContext(session, {
    command: 'doctor',
    node: registration,
    init: context.init,
    origins: [],
    resuming: true,
  });
  await host.settle(async () => {
    for (const finding of [...(await checkPrograms(checks)), ...(await checkRuntime(checks))])
      report({ ...finding, severity: 'warning' });
  });
  if (!isAhead && kubelet && kubelet !== cluster.kubernetesVersion) {
    const remedies = [
      advice(
        node
          ? '`nodeboot upgrade` changes the version of a node.'
          : 'To have that version, remove this kubelet and run the command again.',
      ),
    ];
    report(
      warningFinding(
        'program-kept',
        `The kubelet stays at ${kubelet}, and is not replaced by ${cluster.kubernetesVersion}.`,
        { remedies },
      ),
    );
  }
  return journal.data.install?.programs ?? {};
}
