import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Bundled } from '../../config/pod-network.ts';
import * as archive from '../../host/archive.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import { invalid, refused, type Failure } from '../../model/failure.ts';
import { dig, tryParseJson } from '../../model/json.ts';
import type { ProgramName } from '../../model/programs.ts';
import { describeBytes } from '../../model/quantity.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ProgramSource } from '../source.ts';
import * as format from './format.ts';
import { blobEntry, blobsOf, imagesIn, LAYOUT_INDEX, MAX_MANIFEST_BYTES, type Descriptor, type Image } from './oci.ts';

export interface BundledImage extends Image {
  /** The names of its entries. */
  blobs: string[];
}

interface Verified {
  path: string;
  /** What messages call it. */
  name: string;
  entries: Map<string, archive.ScannedEntry>;
}

/** A bundle that has been read to its end and verified. */
export interface Bundle extends Verified, Bundled, Pick<format.BundleIndex, 'programs'> {
  images: BundledImage[];
}

const MAX_TEXT_BYTES = 16 << 20;
const MAX_ENTRIES = 100_000;

function damaged(name: string, why: string): Failure {
  return refused('bundle-damaged', `${name} is not a valid bundle: ${why}.`, {
    remedies: [advice('Copy it to this host again, uncompressed, or create it again.')],
  });
}

function parseIndex(name: string, json = ''): format.BundleIndex {
  const document = tryParseJson(json);
  const version = dig(document, 'formatVersion');
  if (typeof version === 'number' && version > format.BUNDLE_FORMAT_VERSION) {
    const cause = `${name} has format ${version}, but this version of nodeboot supports only formats up to ${format.BUNDLE_FORMAT_VERSION}.`;
    throw refused('bundle-too-new', cause, {
      remedies: [advice('Use the version of nodeboot that created it, or a newer one.')],
    });
  }
  const { data } = format.bundleIndex.safeParse(document);
  if (!data) throw damaged(name, `it has no valid ${format.INDEX_ENTRY}`);
  return data;
}

async function* safeEntries(
  { host, progress }: Context,
  path: string,
  name: string,
): AsyncGenerator<archive.ArchiveEntry> {
  const total = describeBytes((await host.files.stat(path))?.size ?? 0);
  let count = 0;
  for await (const entry of archive.entriesOf(host, path)) {
    if (++count > MAX_ENTRIES) throw damaged(name, `it has more than ${MAX_ENTRIES} entries`);
    const why = archive.whyUnsafe(entry);
    if (why) throw damaged(name, why);
    progress(`verifying ${name}: ${describeBytes(entry.offset)} of ${total}`);
    // `tar -C FOLDER .` puts ./ before each name.
    if (entry.type === 'file') yield { ...entry, name: entry.name.replace(/^\.\//, '') };
  }
}

/** An entry of a verified bundle. The file is read again and may have changed, so its content throws at its end if so. */
export function entryOf({ files }: Host, bundle: Verified, name: string): archive.NewEntry {
  const entry = bundle.entries.get(name);
  if (!entry) throw damaged(bundle.name, `${name} is missing`);
  async function* content(): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    // containerd checks a blob against its name.
    if (name.startsWith('blobs/')) {
      yield* files.chunks(bundle.path, entry);
      return;
    }
    yield* archive.hashing(files.chunks(bundle.path, entry), hash);
    if (hash.digest('hex') !== entry?.checksum) throw damaged(bundle.name, 'it changed while it was being read');
  }
  return { name, size: entry.size, content: content() };
}

function textOf(host: Host, bundle: Verified, name: string, maxBytes = MAX_TEXT_BYTES): Promise<string> {
  const { size, content } = entryOf(host, bundle, name);
  if (size > maxBytes) throw damaged(bundle.name, `${name} is too large`);
  return text(content);
}

async function readImages(host: Host, bundle: Verified): Promise<BundledImage[]> {
  const images = imagesIn(await textOf(host, bundle, LAYOUT_INDEX));
  if (!images) throw damaged(bundle.name, `it has no valid ${LAYOUT_INDEX}`);
  const read = (blob: Descriptor): Promise<string> => textOf(host, bundle, blobEntry(blob), MAX_MANIFEST_BYTES);
  const complete: BundledImage[] = [];
  for (const image of images) {
    const { manifests, config, layers } = await blobsOf(image, host.machine.architecture, read);
    const blobs = [...new Set([...manifests, config, ...layers].map(blobEntry))];
    if (blobs.some((name) => name !== `blobs/sha256/${bundle.entries.get(name)?.checksum}`)) {
      throw damaged(bundle.name, `a part of the image ${image.name} is missing or changed`);
    }
    complete.push({ ...image, blobs });
  }
  return complete;
}

/** What a bundle is for, without verifying it. */
export async function readBundleIndex({ host }: Context, path: string): Promise<format.BundleIndex> {
  if ((await host.files.stat(path))?.type !== 'file') throw invalid('missing-input', `There is no file at ${path}.`);
  try {
    for await (const { name, size, chunks } of archive.entriesOf(host, path)) {
      if (name.replace(/^\.\//, '') === format.INDEX_ENTRY && size <= MAX_TEXT_BYTES)
        return parseIndex(path, await text(chunks));
    }
  } catch (error) {
    throw damaged(path, archive.whyUnreadable(host, error, 'tar'));
  }
  return parseIndex(path);
}

/** Verifies all of it in bounded memory, and writes nothing. One that is damaged or for another architecture is refused. */
export async function readBundle(context: Context, name: string): Promise<Bundle> {
  const { host } = context;
  const path = resolve(host.machine.workingDirectory, name);
  if ((await host.files.stat(path))?.type !== 'file') throw invalid('missing-input', `There is no file at ${path}.`);
  const options = {
    keeps: (entry: string) => entry === format.INDEX_ENTRY,
    maxBytes: MAX_TEXT_BYTES,
    damaged: (why: string) => damaged(name, why),
  };
  const { entries, texts } = await archive
    .scanEntries(safeEntries(context, path, name), options)
    .catch((error: unknown) => {
      throw damaged(name, archive.whyUnreadable(host, error, 'tar'));
    });
  const index = parseIndex(name, texts.get(format.INDEX_ENTRY));
  const listing = texts.get(archive.CHECKSUMS_ENTRY);
  const bad = listing === undefined ? 'it is truncated' : archive.findBadEntry(listing, entries);
  if (bad) throw damaged(name, bad);

  const { architecture } = host.machine;
  if (index.architecture !== architecture) {
    throw refused('bundle-mismatch', `${name} is for ${index.architecture}, but this host is ${architecture}.`, {
      remedies: [command('On a host with a network:', 'nodeboot', 'bundle', 'create', 'FILE', '--arch', architecture)],
    });
  }
  const verified = { path, name, entries };
  const sources = typeof index.podNetwork === 'object' ? index.podNetwork.manifests : [];
  const manifests = sources.map(async (source, at) => ({
    name: source,
    text: await textOf(host, verified, format.manifestEntry(at)),
  }));
  return { ...index, ...verified, manifests: await Promise.all(manifests), images: await readImages(host, verified) };
}

export function programEntries({ entries }: Bundle, program: ProgramName): { file: string; size: number }[] {
  const folder = format.programFolder(program);
  const inFolder = [...entries].flatMap(([name, { size }]) =>
    name.startsWith(folder) ? { file: name.slice(folder.length), size } : [],
  );
  return inFolder.filter(({ file }) => /^\w[\w.-]*$/.test(file));
}

export function bundleSource(bundle: Bundle): ProgramSource {
  return {
    versionOf: (name) => bundle.programs[name],
    async *files({ host }, name) {
      for (const { file } of programEntries(bundle, name))
        yield { ...entryOf(host, bundle, format.programFolder(name) + file), name: file };
    },
  };
}
