import type { SemVer } from 'semver';
import parse from 'semver/functions/parse.js';

export type Version = SemVer;

/** Accepts `v1.34.3`, `1.34.3-rc.1`, and image tags such as `3.5.16-0`, in which `_` stands for `+`. */
export function parseVersion(text: string): Version | undefined {
  // A private build's suffix, such as `-2025.01.07`, is not strict semver. Loose semver alone would take `=1.34.3`.
  const isTag = /^v?\d+\.\d+\.\d+([-+_][\w.+-]+)?$/.test(text);
  return isTag ? (parse(text.replace(/[_+].*/, ''), { loose: true }) ?? undefined) : undefined;
}

/** For a version that has been validated already. */
export function versionOf(text: string): Version {
  const version = parseVersion(text);
  if (!version) throw new Error(`"${text}" is not a version`);
  return version;
}

export function minorOf(text: string): number {
  return versionOf(text).minor;
}

/** Negative when the first is older. Suffixes are ignored. */
export function compareVersions(one: Version, other: Version): number {
  return one.compareMain(other);
}

/** Whether an image tag has the form of an upstream release, such as `v1.34.3` or `3.6.5-0`. */
export function isReleaseTag(tag: string): boolean {
  return /^v?\d+\.\d+\.\d+(-\d+)?$/.test(tag);
}

/** If the cluster's version has no suffix, a suffix in a tag marks the operator's custom image. */
export function versionInTag(tag: string, clusterVersion: string): string {
  return isReleaseTag(clusterVersion) ? tag.replace(/[-+_].*/, '') : tag.replace('_', '+');
}
