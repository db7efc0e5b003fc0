import { join } from 'node:path';
import type { Source } from '../../config/reader/source.ts';
import { fileEntry, packEntries, textEntry, withChecksums, type NewEntry } from '../../host/archive.ts';
import type { Context } from '../../host/context.ts';
import { PROGRAM_NAMES, type ProgramName } from '../../model/programs.ts';
import type { ProgramSource } from '../source.ts';
import * as format from './format.ts';
import { blobEntry, blobsOf, hexOf, layoutEntries, type Descriptor, type Image } from './oci.ts';

export interface BundleContents extends Pick<format.BundleIndex, 'kubernetesVersion' | 'architecture' | 'podNetwork'> {
  source: ProgramSource;
  manifests: Source[];
  images: Image[];
  /** It has the images' blobs, each under its checksum. */
  directory: string;
}

export function indexOf({ kubernetesVersion, architecture, podNetwork, source }: BundleContents): format.BundleIndex {
  const programs = Object.fromEntries(PROGRAM_NAMES.map((name) => [name, source.versionOf(name)])) as Record<
    ProgramName,
    string
  >;
  return { formatVersion: format.BUNDLE_FORMAT_VERSION, kubernetesVersion, architecture, programs, podNetwork };
}

async function* entries(context: Context, contents: BundleContents): AsyncGenerator<NewEntry> {
  const { host, progress } = context;
  const { source, manifests, images, directory, architecture } = contents;
  yield textEntry(format.INDEX_ENTRY, `${JSON.stringify(indexOf(contents), null, 2)}\n`);
  for (const name of PROGRAM_NAMES) {
    progress(`adding ${name}`);
    for await (const file of source.files(context, name))
      yield { ...file, name: format.programFolder(name) + file.name };
  }
  for (const [index, { text }] of manifests.entries()) yield textEntry(format.manifestEntry(index), text);
  yield* layoutEntries(images);
  const pathOf = (blob: Descriptor): string => join(directory, hexOf(blob));
  const written = new Set<string>();
  for (const image of images) {
    progress(`adding ${image.name}`);
    const parts = await blobsOf(image, architecture, async (blob) => (await host.files.read(pathOf(blob))) ?? '');
    for (const blob of [...parts.manifests, parts.config, ...parts.layers]) {
      if (!written.has(blob.digest)) yield await fileEntry(host, blobEntry(blob), pathOf(blob));
      written.add(blob.digest);
    }
  }
}

/** It has no times in it, so the same contents give the same bytes. */
export function writeBundle(context: Context, path: string, contents: BundleContents): Promise<void> {
  const archive = packEntries(withChecksums(entries(context, contents)), { mode: 0o644, mtime: new Date(0) });
  return context.host.files.writeAsCaller(path, archive, 0o644);
}
