export interface Version {
  major: number;
  minor: number;
  patch: number;
  prerelease?: string;
}

/** Takes `v1.34.3`, `1.34.3-rc.1` and image tags such as `3.5.16-0`. */
export function parseVersion(text: string): Version | undefined {
  const match = /^v?(\d+)\.(\d+)\.(\d+)(?:-([0-9A-Za-z.-]+))?(?:[+_][0-9A-Za-z.-]+)?$/.exec(text);
  if (!match) return undefined;
  return { major: Number(match[1]), minor: Number(match[2]), patch: Number(match[3]), prerelease: match[4] };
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

/** Negative when the first is older. Suffixes do not count. */
export function compareVersions(one: Version, other: Version): number {
  return one.major - other.major || one.minor - other.minor || one.patch - other.patch;
}

/** An image's tag as a project's own releases have it, such as `v1.34.3` or `3.6.5-0`. */
export function isReleaseTag(tag: string): boolean {
  return /^v?\d+\.\d+\.\d+(-\d+)?$/.test(tag);
}
