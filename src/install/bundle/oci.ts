// The OCI image layout, in which a bundle holds its images.
import * as z from 'zod';
import { registryOf } from '../../cri/pull-failure.ts';
import { textEntry, type NewEntry } from '../../host/archive.ts';
import { failed } from '../../model/failure.ts';
import { tryParseJson } from '../../model/json.ts';

export const LAYOUT_INDEX = 'index.json';
export const MAX_MANIFEST_BYTES = 4 << 20;
const NAME = 'io.containerd.image.name';

const descriptor = z.object({
  mediaType: z.string(),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
  size: z.int().nonnegative(),
  platform: z.object({ os: z.string(), architecture: z.string() }).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});
const index = z.object({ manifests: z.array(descriptor) });
const manifest = z.object({ config: descriptor, layers: z.array(descriptor) });

export type Descriptor = z.infer<typeof descriptor>;

export interface Image {
  /** In full, as `fullName` gives it. */
  name: string;
  descriptor: Descriptor;
}

/** As the runtime stores it: with the registry, and with the digest if it has one, or else a tag. */
export function fullName(image: string): string {
  const registry = registryOf(image);
  const rest = image.startsWith(`${registry}/`) ? image.slice(registry.length + 1) : image;
  const [, path = '', tag = 'latest', digest] = /^([^:@]*)(?::([^@]*))?(?:@(.*))?$/.exec(rest) ?? [];
  const folder = registry === 'docker.io' && !path.includes('/') ? 'library/' : '';
  return `${registry}/${folder}${path}${digest ? `@${digest}` : `:${tag}`}`;
}

export function hexOf({ digest }: Pick<Descriptor, 'digest'>): string {
  return digest.slice('sha256:'.length);
}

export function blobEntry(blob: Descriptor): string {
  return `blobs/sha256/${hexOf(blob)}`;
}

export function layoutEntries(images: Image[]): NewEntry[] {
  const manifests = images.map(({ name, descriptor: { mediaType, digest, size } }) => ({
    mediaType,
    digest,
    size,
    annotations: { [NAME]: name, 'org.opencontainers.image.ref.name': name },
  }));
  return [
    textEntry('oci-layout', JSON.stringify({ imageLayoutVersion: '1.0.0' })),
    textEntry(LAYOUT_INDEX, JSON.stringify({ schemaVersion: 2, manifests })),
  ];
}

/** The named images of a layout's index. Undefined if it is not one. */
export function imagesIn(text: string): Image[] | undefined {
  return index.safeParse(tryParseJson(text)).data?.manifests.flatMap((one) => {
    const name = one.annotations?.[NAME];
    return name ? { name, descriptor: one } : [];
  });
}

/** What an image has for one architecture: its indexes and manifest, outermost first, then its configuration and layers. */
export async function blobsOf(
  { name, descriptor: top }: Image,
  architecture: string,
  read: (blob: Descriptor) => Promise<string>,
): Promise<{ manifests: Descriptor[]; config: Descriptor; layers: Descriptor[] }> {
  const document = tryParseJson(await read(top));
  const { data } = manifest.safeParse(document);
  if (data) return { manifests: [top], ...data };
  const choices = index.safeParse(document).data?.manifests;
  if (!choices)
    throw failed('image-pull-failed', `The manifest of ${name} is neither an OCI nor a Docker version 2 manifest.`);
  const chosen = choices.find(({ platform }) => platform?.os === 'linux' && platform.architecture === architecture);
  if (!chosen) throw failed('image-not-found', `${name} has no image for linux/${architecture}.`);
  const below = await blobsOf({ name, descriptor: chosen }, architecture, read);
  return { ...below, manifests: [top, ...below.manifests] };
}
