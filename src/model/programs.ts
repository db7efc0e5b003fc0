// The programs that `install` knows, and where their makers publish them.

export const PROGRAM_NAMES = ['containerd', 'runc', 'cni-plugins', 'kubelet', 'kubectl'] as const;
export type ProgramName = (typeof PROGRAM_NAMES)[number];

export const ARCHITECTURES = ['amd64', 'arm64'] as const;

/** containerd 2.3 has long-term support, until April 2028. */
export const RUNTIME_VERSIONS = { containerd: 'v2.3.4', runc: 'v1.4.3', 'cni-plugins': 'v1.9.1' };

/** The files of each that a node needs. The CNI plugins' archive has more, and they are installed too. */
export const PROGRAM_FILES: Record<ProgramName, string[]> = {
  containerd: ['containerd', 'containerd-shim-runc-v2', 'ctr'],
  runc: ['runc'],
  'cni-plugins': ['bridge', 'host-local', 'loopback', 'portmap'],
  kubelet: ['kubelet'],
  kubectl: ['kubectl'],
};

export interface ProgramRelease {
  version: string;
  url: string;
  checksumUrl: string;
  /** For a tar.gz, the folder in it that has the programs. */
  folder?: string;
}

export function isOfKubernetes(name: ProgramName): name is 'kubelet' | 'kubectl' {
  return name === 'kubelet' || name === 'kubectl';
}

export function programRelease(name: ProgramName, kubernetesVersion: string, architecture: string): ProgramRelease {
  if (isOfKubernetes(name)) {
    const url = `https://dl.k8s.io/release/${kubernetesVersion}/bin/linux/${architecture}/${name}`;
    return { version: kubernetesVersion, url, checksumUrl: `${url}.sha256` };
  }
  const version = RUNTIME_VERSIONS[name];
  const release = (repository: string): string => `https://github.com/${repository}/releases/download/${version}`;
  if (name === 'runc') {
    const folder = release('opencontainers/runc');
    return { version, url: `${folder}/runc.${architecture}`, checksumUrl: `${folder}/runc.sha256sum` };
  }
  if (name === 'containerd') {
    // The other build needs glibc 2.35.
    const url = `${release('containerd/containerd')}/containerd-static-${version.slice(1)}-linux-${architecture}.tar.gz`;
    return { version, url, checksumUrl: `${url}.sha256sum`, folder: 'bin' };
  }
  const url = `${release('containernetworking/plugins')}/cni-plugins-linux-${architecture}-${version}.tgz`;
  return { version, url, checksumUrl: `${url}.sha256`, folder: '.' };
}

/** What makes the program print its version. */
export function versionArguments(name: ProgramName): string[] {
  return name === 'kubectl' ? ['version', '--client'] : ['--version'];
}
