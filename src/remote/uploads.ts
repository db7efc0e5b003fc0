// The files of this machine that commands on the hosts read: a bundle, and an add-on's manifests.
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import { isUrl, readSource } from '../config/reader/source.ts';
import { readBundleIndex } from '../install/bundle/read.ts';
import type { BundleIndex } from '../install/bundle/format.ts';
import { invalid } from '../model/failure.ts';
import { describeBytes } from '../model/quantity.ts';
import { advice } from '../model/remedy.ts';
import type { ClusterContext } from './context.ts';
import { manifestOnHost } from './documents.ts';
import { CACHE_DIR } from './kubectl.ts';
import { bytes, localFile } from './program.ts';
import type { RemoteHost } from './remote-host.ts';

const BUNDLES_DIR = `${CACHE_DIR}/bundles`;
const UPLOADS_AT_ONCE = 5;
const MAX_MANIFEST_MIB = 16;

export interface Source {
  bundle?: BundleIndex;
  /** Copies the bundle to a host that lacks it, and returns the flags with which a command installs from the source. */
  flagsOn(this: void, host: RemoteHost): Promise<string[]>;
}

async function bundleSource(context: ClusterContext, name: string): Promise<Source> {
  const { host, file } = context;
  const path = resolve(host.machine.workingDirectory, name);
  const bundle = await readBundleIndex(context, path);
  if (file.kubernetesVersion && file.kubernetesVersion !== bundle.kubernetesVersion) {
    const cause = `${name} is for ${bundle.kubernetesVersion}, but kubernetesVersion is ${file.kubernetesVersion}.`;
    throw invalid('bundle-mismatch', cause, { remedies: [advice('Name a bundle of that version in install.bundle.')] });
  }
  const { size = 0, modifiedMs } = (await host.files.stat(path)) ?? {};
  // The name only tells versions of the file apart. Each host verifies the content.
  const copy = `${BUNDLES_DIR}/${hash('sha256', `${path} ${size} ${modifiedMs}`).slice(0, 16)}.tar`;
  const limit = pLimit(UPLOADS_AT_ONCE);
  return {
    bundle,
    async flagsOn(remote) {
      if ((await remote.run(['test', '-e', copy])).status !== 0) {
        await limit(async () => {
          context.progress(`copying ${name} (${describeBytes(size)}) to ${remote.name}`);
          await remote.upload(copy, await localFile(host, path));
        });
      }
      return [`--bundle=${copy}`];
    },
  };
}

export async function openSource(context: ClusterContext): Promise<Source> {
  const { install } = context.file;
  if (typeof install !== 'object') return { flagsOn: async () => [] };
  if (install.bundle) return bundleSource(context, install.bundle);
  return { flagsOn: async () => Object.entries(install).map(([name, value]) => `--${name}=${value}`) };
}

export async function removeBundle(host: RemoteHost): Promise<void> {
  await host.run(['rm', '-rf', BUNDLES_DIR]);
}

/** A file that this machine lacks may be in the bundle. */
export async function uploadManifests(
  { host, file }: ClusterContext,
  remote: RemoteHost,
  { bundle }: Source,
): Promise<void> {
  const { podNetwork } = file.documents.NodebootConfiguration ?? {};
  for (const name of typeof podNetwork === 'object' ? podNetwork.manifests : []) {
    if (isUrl(name) || (bundle && !(await host.files.exists(resolve(host.machine.workingDirectory, name))))) continue;
    const { text } = await readSource(host, name, "the pod network's manifest", { maxMib: MAX_MANIFEST_MIB });
    await remote.upload(manifestOnHost(name), bytes(text), '600');
  }
}
