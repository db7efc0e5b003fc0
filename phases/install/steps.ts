import { runtimeName } from '../../src/cri/process.ts';
import { refuseBadInstall } from '../../src/install/checks.ts';
import type { InstallContext, InstallInput } from '../../src/install/context.ts';
import { importImages } from '../../src/install/images.ts';
import { downloadPrograms, installPrograms, tryPrograms } from '../../src/install/programs.ts';
import { CONTAINERD, runContainerd } from '../../src/install/runtime.ts';
import { changedIf, skipped, unchanged } from '../../src/model/outcome.ts';
import type { NodeContext } from '../../src/node/context.ts';
import { nested, wrapped, type Phase, type Step } from '../../src/pipeline/phase.ts';

export const downloadStep: Step<InstallContext> = {
  name: 'download',
  summary: 'Check that the programs can be installed, and download and verify them',
  showsAsDone: true,
  async run(context) {
    await refuseBadInstall(context);
    await downloadPrograms(context);
    if (context.input.occasion === 'upgrade') await tryPrograms(context);
    return unchanged();
  },
};

export const programsStep: Step<InstallContext> = {
  name: 'programs',
  summary: 'Install containerd, runc, the CNI plugins, the kubelet and kubectl, unless the host has its own',
  after: ['download'],
  async run(context) {
    const installed = (await installPrograms(context)).map(({ name, version }) => `${name} ${version}`);
    return changedIf(installed.length > 0, installed.join(', ') || undefined);
  },
};

export const runtimeStep: Step<InstallContext> = {
  name: 'runtime',
  summary: 'Configure containerd, and start it now and at every boot',
  after: ['programs'],
  async run(context) {
    const name = runtimeName(context.cri.socket);
    return name === CONTAINERD ? changedIf(await runContainerd(context)) : skipped(`the runtime is ${name}`);
  },
};

export const imagesStep: Step<InstallContext> = {
  name: 'images',
  summary: "Import the bundle's images, and pin them",
  after: ['runtime'],
  async run(context) {
    const { bundle } = context.input;
    if (!bundle) return skipped('there is no bundle');
    const count = await importImages(context, bundle);
    return changedIf(count > 0, count > 0 ? `${count} ${count === 1 ? 'image' : 'images'}` : undefined);
  },
};

export const installSteps = [downloadStep, programsStep, runtimeStep, imagesStep];

/** The phase as part of a command that works on a node. */
export function onNode<Input extends { install: InstallInput }>(
  phase: Phase<InstallContext>,
): Phase<NodeContext<Input>> {
  return wrapped<NodeContext<Input>, InstallContext>(phase, (context, run) =>
    run({ ...context, input: context.input.install }),
  );
}

/** The command that set a node up still passes after an upgrade, with the bundle that it had then. */
function repairing(step: Step<InstallContext>): Step<InstallContext> {
  const isOutdated = ({ input: { bundle, cluster } }: InstallContext): boolean =>
    !!bundle && bundle.kubernetesVersion !== cluster.kubernetesVersion;
  return {
    ...step,
    repair: async (context) =>
      isOutdated(context) ? skipped('the node has another version than the bundle') : step.run(context),
  };
}

/** For `init` and `join`. It comes before preflight, which needs the programs, so it counts among the checks. */
export const installPhase = nested<InstallContext>({
  name: 'install',
  summary: 'With --install or --bundle, install the programs and images that the host lacks',
  isCheck: true,
  needsNoSettings: true,
  flags: ['bundle', 'mirror', 'checksums'],
  phases: installSteps.map(repairing),
});
