// The lab's programs and images under their public addresses, for `install` and `bundle create`.
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import { PROGRAM_FILES, PROGRAM_NAMES, programRelease, type ProgramName } from '../../src/model/programs.ts';
import { bundle } from './build.ts';
import { cached } from './cache.ts';
import type { Container } from './container.ts';
import { baseSystem, containerd2Layer, release } from './disks.ts';
import type { Gateway } from './gateway.ts';
import { architecture, labFile, labText } from './machine.ts';
import { defaultKubernetes } from './programs.ts';

const NAMES = ['dl.k8s.io', 'github.com', 'release-assets.githubusercontent.com', 'registry.k8s.io', 'lab.invalid'];

export interface Site {
  /** For `--mirror`. */
  mirror: string;
  /** Has the host resolve the public names to the gateway, and trust its certificate. The gateway already does. */
  admit(host: Container): Promise<void>;
  /** Where the gateway keeps a program's download. A test may replace it, or add `.stall` beside it. */
  pathOf(name: ProgramName, kubernetes?: string): string;
  /** One line for each request so far. */
  requests(): Promise<string[]>;
}

export interface SiteOptions {
  versions?: string[];
  /** With false, there is no registry. */
  images?: boolean;
  /** More image archives. */
  archives?: string[];
}

async function filesOf(name: ProgramName, version: string): Promise<string[]> {
  const base = await baseSystem();
  if (name === 'runc') return [join(base, 'usr/sbin/runc')];
  if (name === 'cni-plugins')
    return (await readdir(join(base, 'usr/lib/cni'))).map((file) => join(base, 'usr/lib/cni', file));
  const folder = name === 'containerd' ? join(await containerd2Layer(), 'usr/bin') : (await release(version)).programs;
  return PROGRAM_FILES[name].map((file) => join(folder, file));
}

const pathAt = (url: string): string => url.replace('https://', '/srv/site/');

async function publish(gateway: Gateway, name: ProgramName, version: string): Promise<void> {
  const { url, checksumUrl, folder = '' } = programRelease(name, `v${version}`, architecture);
  const [recipe, inputs] = ['recipes/site.sh', [basename(url), folder, ...(await filesOf(name, version))]];
  const packed = await cached(
    `site-${name}`,
    [labText(recipe), ...inputs],
    (out) => execa`bash ${labFile(recipe)} ${out} ${inputs}`,
  );
  const [file, checksum] = [url, checksumUrl].map(pathAt);
  await gateway.must(
    `mkdir -p ${dirname(pathAt(url))}; ln -sf ${packed}/${basename(url)} ${file}; ln -sf ${packed}/checksum ${checksum}`,
  );
}

export async function startSite(
  gateway: Gateway,
  { versions = [defaultKubernetes], images = true, archives = [] }: SiteOptions,
): Promise<Site> {
  const names = NAMES.map((name) => `DNS:${name}`).join();
  await gateway.must(`mkdir /etc/site; cd /etc/site
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -addext subjectAltName=${names} -keyout key.pem -out cert.pem`);
  await gateway.write('/etc/site/server.mjs', await bundle(labFile('guest/site-server.ts')));
  await gateway.serve(['node', '/etc/site/server.mjs'], 443);
  const certificate = await gateway.read('/etc/site/cert.pem');
  const admit = async (host: Container): Promise<void> => {
    const script = `cat >>/etc/ssl/certs/ca-certificates.crt; echo ${gateway.address} ${NAMES.join(' ')} >>/etc/hosts`;
    await host.must(script, { input: certificate });
  };
  await admit(gateway);

  const pushAll = async (): Promise<void> => {
    const folders = await Promise.all(versions.map(async (version) => (await release(version)).images));
    const registry = await gateway.registry({ images: [] });
    await gateway.push(registry, [...folders.map((folder) => join(folder, '*.tar')), ...archives], { keepPaths: true });
  };
  const programs = versions.flatMap((version) => PROGRAM_NAMES.map((name) => publish(gateway, name, version)));
  await Promise.all([...programs, images && pushAll()]);
  return {
    mirror: `http://${gateway.address}:8080`,
    admit,
    pathOf: (name, version = defaultKubernetes) => pathAt(programRelease(name, `v${version}`, architecture).url),
    requests: async () => (await gateway.read('/var/log/node-443.log')).trim().split('\n'),
  };
}
