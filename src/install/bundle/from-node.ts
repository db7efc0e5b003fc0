// Takes a bundle's programs and images from this host.
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { CriClient } from '../../cri/client.ts';
import { entriesOf, fileEntry } from '../../host/archive.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import { refused, type Failure } from '../../model/failure.ts';
import { CNI_BIN_DIRS } from '../../model/paths.ts';
import {
  isOfKubernetes,
  PROGRAM_FILES,
  PROGRAM_NAMES,
  versionArguments,
  type ProgramName,
} from '../../model/programs.ts';
import { advice, command } from '../../model/remedy.ts';
import { ctr, platformFlags, TRANSFER_TIMEOUT_MS } from '../ctr.ts';
import type { ProgramSource } from '../source.ts';
import { imagesIn, LAYOUT_INDEX, type Image } from './oci.ts';

/** For a distribution's CNI plugins, which do not say theirs. Any release is newer. */
const UNKNOWN_VERSION = 'v0.0.0';

function missing(file: string): Failure {
  return refused('program-missing', `${file} is not installed on this host.`, {
    remedies: [advice('Leave out --from-node, to download the programs.')],
  });
}

async function pathsOf({ files, processes }: Host, cri: CriClient, name: ProgramName): Promise<string[]> {
  if (name !== 'cni-plugins') {
    return Promise.all(
      PROGRAM_FILES[name].map(async (file) => (await processes.find(file)) ?? Promise.reject(missing(file))),
    );
  }
  const directories = (await cri.status()).settings.cniBinDirs ?? CNI_BIN_DIRS;
  const paths = await Promise.all(
    directories.map(async (directory) =>
      (await files.list(directory)).map((file) => processes.find(join(directory, file))),
    ),
  );
  // The runtime uses the first of each name.
  const found = new Map(
    (await Promise.all(paths.flat())).toReversed().flatMap((path) => (path ? [[basename(path), path] as const] : [])),
  );
  const absent = PROGRAM_FILES[name].find((file) => !found.has(file));
  if (absent) throw missing(`The CNI plugin ${absent}`);
  return [found.get('bridge') ?? '', ...[...found.values()].filter((path) => basename(path) !== 'bridge').toSorted()];
}

/** Refuses if the host's kubelet is not of this version. */
export async function nodeSource(host: Host, cri: CriClient, kubernetesVersion: string): Promise<ProgramSource> {
  const programs = new Map<ProgramName, { paths: string[]; version: string }>();
  for (const name of PROGRAM_NAMES) {
    const paths = await pathsOf(host, cri, name);
    const { stdout, stderr } = await host.processes.query([paths[0] ?? name, ...versionArguments(name)]);
    const number = /\d+\.\d+\.\d+/.exec(`${stdout}${stderr}`.split('\n')[0] ?? '')?.[0];
    if (name === 'kubelet' && `v${number}` !== kubernetesVersion.replace(/[-+].*/, '')) {
      throw refused(
        'bundle-mismatch',
        `This host's kubelet is v${number}, but the bundle is for ${kubernetesVersion}.`,
      );
    }
    const known = number ? `v${number}` : isOfKubernetes(name) ? kubernetesVersion : UNKNOWN_VERSION;
    programs.set(name, { paths, version: name === 'kubelet' ? kubernetesVersion : known });
  }
  return {
    versionOf: (name) => programs.get(name)?.version ?? UNKNOWN_VERSION,
    async *files(_context, name) {
      for (const path of programs.get(name)?.paths ?? []) yield await fileEntry(host, basename(path), path);
    },
  };
}

/** Writes the images' blobs into the directory. `names` are full names. */
export async function exportImages(
  { host, progress }: Context,
  cri: CriClient,
  names: string[],
  directory: string,
): Promise<Image[]> {
  const found = await Promise.all(names.map((name) => cri.imageStatus(name)));
  const absent = names.filter((_name, index) => !found[index]);
  if (absent.length > 0) {
    throw refused('image-absent', `This host lacks ${absent.join(', ')}.`, {
      remedies: [command('Pull each first:', ...ctr(cri, 'pull', absent[0] ?? ''))],
    });
  }
  const images: Image[] = [];
  const archive = join(directory, 'export.tar');
  await host.files.makeDirectory(directory);
  for (const name of names) {
    progress(`exporting ${name}`);
    const flags = ['--skip-manifest-json', ...platformFlags(host)];
    await host.processes.change(ctr(cri, 'export', ...flags, archive, name), { timeoutMs: TRANSFER_TIMEOUT_MS });
    for await (const { name: entry, type, chunks } of entriesOf(host, archive)) {
      if (entry === LAYOUT_INDEX) images.push(...(imagesIn(await text(chunks)) ?? []));
      else if (type === 'file' && dirname(entry) === 'blobs/sha256')
        await host.files.write(join(directory, basename(entry)), chunks, 0o644);
    }
    await host.files.remove(archive);
  }
  return images;
}
