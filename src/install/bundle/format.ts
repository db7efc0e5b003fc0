// docs/formats.md describes this format. What a release wrote must open in every later one.
import * as z from 'zod';
import type { OutputKind } from '../../host/output-file.ts';
import { PROGRAM_NAMES, type ProgramName } from '../../model/programs.ts';
import { parseVersion } from '../../model/version.ts';

export const BUNDLE_FORMAT_VERSION = 1;

/** The first entry. */
export const INDEX_ENTRY = 'bundle.json';

export function programFolder(name: ProgramName): string {
  return `programs/${name}/`;
}

export function manifestEntry(index: number): string {
  return `manifests/${index + 1}.yaml`;
}

const version = z.string().refine((text) => parseVersion(text) !== undefined);

export const bundleIndex = z.object({
  formatVersion: z.literal(BUNDLE_FORMAT_VERSION),
  kubernetesVersion: version,
  architecture: z.string(),
  programs: z.record(z.enum(PROGRAM_NAMES), version),
  podNetwork: z.union([z.enum(['none', 'bridge']), z.object({ manifests: z.array(z.string()) })]).optional(),
});

export type BundleIndex = z.infer<typeof bundleIndex>;

/** A tar file starts with the name of its first entry. */
export const BUNDLE: OutputKind = {
  name: 'a bundle',
  matches: (start) => start.toString('latin1', 0, INDEX_ENTRY.length + 1) === `${INDEX_ENTRY}\0`,
};
