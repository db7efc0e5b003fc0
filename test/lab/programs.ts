import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';
import { cached } from './cache.ts';
import { architecture, isOnPath } from './machine.ts';

export const defaultKubernetes = '1.34.3';

export const kubernetesProgramNames = [
  'kubeadm',
  'kubectl',
  'kubelet',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
];
const corednsVersion = '1.12.1';

export interface ReleaseSites {
  kubernetes: string;
  coredns: string;
}

const officialSites: ReleaseSites = {
  kubernetes: 'https://dl.k8s.io/release',
  coredns: 'https://github.com/coredns/coredns/releases/download',
};

/** The folder that holds kubeadm, the kubelet and the rest, for a version such as 1.34.3. Needs no root. */
export async function kubernetesPrograms(version = defaultKubernetes): Promise<string> {
  const name = `kubernetes-${version}`;
  if (isOnPath('micromamba')) {
    const packages = ['node', 'server', 'client'].map((part) => `kubernetes-${part}=${version}`);
    return join(await condaPackages(name, [...packages, 'coredns']), 'bin');
  }
  return cached(name, [corednsVersion, ...kubernetesProgramNames], (out) => downloadRelease(version, out));
}

export function condaPackages(name: string, packages: string[]): Promise<string> {
  return cached(name, packages, async (out) => {
    await rm(out, { recursive: true }); // micromamba wants to make the folder itself
    await execa`micromamba create --quiet --yes --prefix ${out} --channel conda-forge ${packages}`;
  });
}

export async function downloadRelease(version: string, out: string, sites = officialSites): Promise<void> {
  await mkdir(out, { recursive: true });
  for (const name of kubernetesProgramNames) {
    await download(`${sites.kubernetes}/v${version}/bin/linux/${architecture}/${name}`, join(out, name));
    await chmod(join(out, name), 0o755);
  }

  const archive = join(out, 'coredns.tgz');
  await download(`${sites.coredns}/v${corednsVersion}/coredns_${corednsVersion}_linux_${architecture}.tgz`, archive);
  await execa`tar -xzf ${archive} -C ${out} --no-same-owner coredns`;
  await rm(archive);
}

/** Uses curl, which follows the machine's proxy settings as `fetch` does not. */
async function download(url: string, path: string): Promise<void> {
  const curl = ['--fail', '--silent', '--show-error', '--location', '--retry', '3'];
  const partial = `${path}.partial`;
  try {
    const [published] = (await execa`curl ${curl} ${url}.sha256`).stdout.trim().split(/\s/);
    await execa`curl ${curl} --output ${partial} ${url}`;

    const hash = createHash('sha256');
    await pipeline(createReadStream(partial), hash);
    const actual = hash.digest('hex');
    if (actual !== published) throw new Error(`${url} has the checksum ${actual}, not the published ${published}`);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
