// What would stop an installation half way. It is all checked before the first download.
import { outerRuntimeSocket } from '../diagnosis/checks/container.ts';
import { hasGlibc, packageRemedy } from '../diagnosis/checks/packages.ts';
import { nearestRealPath, spaceAt } from '../diagnosis/system/disks.ts';
import { runtimeName } from '../cri/process.ts';
import { mountHolding, readMounts } from '../host/mounts.ts';
import { Failure, refused } from '../model/failure.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { attemptRead } from '../model/read.ts';
import { CONTAINERD_ROOT } from '../model/paths.ts';
import { ARCHITECTURES } from '../model/programs.ts';
import { describeBytes } from '../model/quantity.ts';
import { advice } from '../model/remedy.ts';
import { minorOf } from '../model/version.ts';
import { programEntries } from './bundle/read.ts';
import type { InstallContext, PlannedProgram } from './context.ts';
import { bytesToImport } from './images.ts';

/** The first minor whose official kubelet is linked statically. */
const STATIC_KUBELET = 38;

async function checkPlatform({ host, input }: InstallContext, programs: PlannedProgram[]): Promise<Finding[]> {
  const { architecture } = host.machine;
  if (programs.length > 0 && !input.bundle && !ARCHITECTURES.some((one) => one === architecture)) {
    return [
      errorFinding(
        'install-unsupported',
        `nodeboot installs programs for amd64 and arm64, and this host is ${architecture}.`,
      ),
    ];
  }
  // A bundle may have a distribution's kubelet, and trying it shows whether it runs.
  const kubelet = programs.find(({ name }) => name === 'kubelet');
  if (!kubelet || input.bundle || minorOf(kubelet.version) >= STATIC_KUBELET || (await hasGlibc(host))) return [];
  const cause = `Upstream's kubelet needs glibc, which this host does not have.`;
  return [errorFinding('install-unsupported', cause, { remedies: [await packageRemedy(host, 'kubelet')] })];
}

async function checkRuntime({ host, cri, input }: InstallContext, programs: PlannedProgram[]): Promise<Finding[]> {
  const outer = await outerRuntimeSocket(host, cri.socket);
  if (outer) return [{ ...outer, check: undefined }];
  const name = runtimeName(cri.socket);
  if (name !== 'containerd') {
    const cause = `A bundle's images can be imported only into containerd, and this node uses ${name}.`;
    return input.bundle ? [errorFinding('install-unsupported', cause)] : [];
  }
  if (programs.some((program) => program.name === 'containerd')) {
    const other = (await host.processes.find('crio')) ?? (await host.processes.find('cri-dockerd'));
    const cause = `This host has another container runtime, ${other}, which is not running.`;
    const remedies = [
      advice('Start it, so that nodeboot uses it. Or remove it, so that nodeboot installs containerd.'),
    ];
    return other ? [errorFinding('runtime-not-running', cause, { remedies })] : [];
  }
  if (!input.bundle || (await host.processes.find('ctr'))) return [];
  const cause = "ctr is not installed, and it imports a bundle's images.";
  return [
    errorFinding('program-missing', cause, {
      remedies: [advice("Install it, from the package that has this host's containerd.")],
    }),
  ];
}

/** Only a bundle's sizes are known beforehand. */
async function checkSpace(context: InstallContext, programs: PlannedProgram[]): Promise<Finding[]> {
  const { host, cri } = context;
  const { bundle } = context.input;
  if (!bundle) return [];
  const root = (await attemptRead(() => cri.status())).value?.settings.root ?? CONTAINERD_ROOT;
  // ctr may be among the programs that are still to be installed.
  const { value: imageBytes = 0 } = await attemptRead(() => bytesToImport(context, bundle));
  const needs = [
    ...programs.flatMap(({ name, directory }) => programEntries(bundle, name).map(({ size }) => ({ directory, size }))),
    // containerd keeps each layer both as it came and unpacked.
    { directory: root, size: 2 * imageBytes },
  ];
  const mounts = await readMounts(host.files);
  const byMount = new Map<string, number>();
  for (const { directory, size } of needs) {
    const point = mountHolding(mounts, await nearestRealPath(host, directory))?.point ?? directory;
    byMount.set(point, (byMount.get(point) ?? 0) + size);
  }
  const findings = [...byMount].map(async ([point, size]) => {
    const { freeBytes = Infinity } = (await spaceAt(host, point)) ?? {};
    const cause = `The file system at ${point} has ${describeBytes(freeBytes)} free, and ${bundle.name} needs at least ${describeBytes(size)} there.`;
    return freeBytes < size
      ? errorFinding('disk-space-low', cause, { remedies: [advice('Free up space on that disk.')] })
      : [];
  });
  return (await Promise.all(findings)).flat();
}

export async function refuseBadInstall(context: InstallContext): Promise<void> {
  const { host, input } = context;
  if (host.machine.uid !== 0 && !host.isPreview)
    throw refused('not-root', 'Installing programs requires root.', { remedies: [advice('Run it as root.')] });
  const programs = await input.programs(context);
  const found = await Promise.all([checkPlatform, checkRuntime, checkSpace].map((check) => check(context, programs)));
  if (found.flat().length > 0) throw new Failure('refused', found.flat());
}
