const MIB = 1 << 20;
const PREFIXES = 'KMGTPE';

/** A Kubernetes quantity such as `100Mi` or `1.5G`, in bytes. NaN for anything else. */
export function parseBytes(quantity: string): number {
  const [, number, prefix, binary] = /^([\d.]+(?:e\d+)?)(?:([kKMGTPE])(i)?)?$/.exec(quantity) ?? [];
  return Number(number) * (binary ? 1024 : 1000) ** (prefix ? PREFIXES.indexOf(prefix.toUpperCase()) + 1 : 0);
}

export function describeBytes(bytes: number): string {
  return bytes < 10_000 * MIB ? `${Math.floor(bytes / MIB)} MiB` : `${Math.floor(bytes / MIB / 1024)} GiB`;
}
