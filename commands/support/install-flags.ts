import { Flags } from '@oclif/core';
import { isUrl } from '../../src/config/reader/source.ts';
import type { Context } from '../../src/host/context.ts';
import { readBundle } from '../../src/install/bundle/read.ts';
import type { InstallOptions } from '../../src/install/context.ts';
import { invalid } from '../../src/model/failure.ts';

export const downloadFlags = {
  mirror: Flags.string({
    helpValue: 'URL',
    summary:
      'Download each program from URL/HOST/PATH, instead of from https://HOST/PATH. With none, forget an earlier mirror.',
  }),
  checksums: Flags.string({
    helpValue: 'FILE|URL|mirror',
    summary: "A list of the programs' checksums, or mirror to trust the mirror's. By default, their makers'.",
    allowStdin: false,
  }),
};

export const sourceFlags = {
  bundle: Flags.string({
    helpValue: 'FILE',
    summary: 'Install the programs and images from a bundle, with no network.',
    exclusive: Object.keys(downloadFlags),
  }),
  ...downloadFlags,
};

export const installFlags = {
  install: Flags.boolean({
    summary:
      'First install what the host lacks, as `nodeboot install` does. --bundle, --mirror and --checksums imply it.',
  }),
  ...sourceFlags,
};

export type InstallFlags = { install?: boolean } & Partial<Record<keyof typeof sourceFlags, string>>;

/** Reads and verifies the bundle, if there is one. */
export async function sourceOf(context: Context, flags: InstallFlags): Promise<InstallOptions> {
  const { bundle, mirror, checksums } = flags;
  // Unlike other flags, an empty one does not count as none: that would download on a host that is meant not to.
  const empty = Object.keys(sourceFlags).find((name) => flags[name as keyof typeof sourceFlags] === '');
  if (empty) throw invalid('usage', `--${empty} is empty.`);
  if (mirror && mirror !== 'none' && !isUrl(mirror))
    throw invalid('usage', `--mirror must be a URL such as https://mirror.example.com/files, not "${mirror}".`);
  if (bundle && isUrl(bundle)) throw invalid('usage', '--bundle takes a file. Download the bundle to this host first.');
  return { mirror, checksums, bundle: bundle ? await readBundle(context, bundle) : undefined };
}

/** For `init` and `join`. Undefined unless a flag, or the phase to run, asks for an installation. */
export async function installOf(
  context: Context,
  flags: InstallFlags,
  phase?: string,
): Promise<InstallOptions | undefined> {
  const source = await sourceOf(context, flags);
  return flags.install || phase?.startsWith('install') || Object.values(source).some(Boolean) ? source : undefined;
}
