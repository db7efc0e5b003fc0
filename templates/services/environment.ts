import { SIGNATURE } from './paths.ts';

/** Means the same to systemd, to a shell and to the launcher. */
export function assignment(name: string, value: string): string {
  return `${name}="${value.replace(/["\\$`]/g, '\\$&')}"`;
}

export function environmentFile(variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(([name, value]) => assignment(name, value));
  return [SIGNATURE, ...lines.toSorted(), ''].join('\n');
}
