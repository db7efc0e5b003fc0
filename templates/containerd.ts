import { stringify } from 'smol-toml';
import { CNI_BIN_DIR } from '../src/model/paths.ts';
import type { CgroupDriver } from '../src/model/remedy.ts';
import type { ServiceSpec } from '../src/model/service.ts';
import type { Version } from '../src/model/version.ts';
import { SIGNATURE } from './services/paths.ts';

export interface ContainerdOptions {
  version: Version;
  socket: string;
  cgroupDriver: CgroupDriver;
  sandboxImage: string;
  cniBinDirs: string[];
  /** False in a container that lacks CAP_SYS_RESOURCE, where no pod would start if containerd tried. */
  mayLowerOomScore: boolean;
}

/** From 2.1, containerd looks for CNI plugins in several directories. */
export function hasCniBinDirs({ major, minor }: Version): boolean {
  return major > 2 || (major === 2 && minor >= 1);
}

export function containerdConfig(options: ContainerdOptions): string {
  const { version, socket, cgroupDriver, sandboxImage, cniBinDirs, mayLowerOomScore } = options;
  const runc = { runtime_type: 'io.containerd.runc.v2', options: { SystemdCgroup: cgroupDriver === 'systemd' } };
  const runtime = {
    ...(!mayLowerOomScore && { restrict_oom_score_adj: true }),
    cni: hasCniBinDirs(version) ? { bin_dirs: cniBinDirs } : { bin_dir: CNI_BIN_DIR },
    containerd: { runtimes: { runc } },
  };
  const registry = { config_path: '/etc/containerd/certs.d' };
  const plugins =
    version.major >= 2
      ? {
          'io.containerd.cri.v1.images': { pinned_images: { sandbox: sandboxImage }, registry },
          'io.containerd.cri.v1.runtime': runtime,
        }
      : { 'io.containerd.grpc.v1.cri': { sandbox_image: sandboxImage, registry, ...runtime } };
  const document = {
    version: version.major >= 2 ? 3 : 2,
    // Set here and not in the service, so that it applies under every init.
    ...(mayLowerOomScore && { oom_score: -999 }),
    grpc: { address: socket },
    plugins,
  };
  return `${SIGNATURE} It is yours to edit: nodeboot does not write it again.\n${stringify(document).trim()}\n`;
}

export function containerdService({ program, environment }: Pick<ServiceSpec, 'program' | 'environment'>): ServiceSpec {
  return {
    name: 'containerd',
    description: 'containerd container runtime',
    program,
    arguments: [],
    environmentFiles: ['/etc/default/containerd'],
    argumentVariables: ['CONTAINERD_OPTS'],
    requiredFiles: [],
    environment,
    directories: [],
    runsContainers: true,
    after: [],
  };
}
