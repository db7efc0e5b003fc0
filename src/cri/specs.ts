// The pods that nodeboot starts by itself. They are on the host's network, which needs no CNI.
import type { CgroupDriver } from '../model/remedy.ts';
import type { Sandbox } from './types.ts';

export interface SandboxSpec extends Pick<Sandbox, 'name' | 'namespace' | 'uid' | 'labels'> {
  /** The runtime's driver, if it reports one. */
  cgroupDriver?: CgroupDriver;
  logDirectory?: string;
}

export interface ContainerSpec {
  name: string;
  image: string;
  command: string[];
  /** Host directories, mounted at the same paths. */
  directories: string[];
}

const NODE_NAMESPACE = 2;
const SECURITY_CONTEXT = { namespaces: { network: NODE_NAMESPACE } };
const CGROUP_PARENTS: Record<CgroupDriver, string> = { systemd: '/system.slice', cgroupfs: '/' };

export function sandboxConfig({ labels, cgroupDriver, logDirectory, ...metadata }: SandboxSpec): object {
  const cgroupParent = cgroupDriver ? CGROUP_PARENTS[cgroupDriver] : '';
  return { metadata, labels, logDirectory, linux: { cgroupParent, securityContext: SECURITY_CONTEXT } };
}

export function containerConfig({ name, image, command, directories }: ContainerSpec): object {
  return {
    metadata: { name },
    // CRI-O checks signatures by the name that the user gave, and refuses a container without one.
    image: { image, userSpecifiedImage: image },
    command,
    mounts: directories.map((path) => ({ containerPath: path, hostPath: path })),
    logPath: `${name}.log`,
    linux: { securityContext: SECURITY_CONTEXT },
  };
}
