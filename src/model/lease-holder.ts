// On whose behalf a command runs.

/** `nodeboot cluster` and `nodeboot maintain` set it to their own identity, for the commands that they run. */
export const LEASE_HOLDER_VARIABLE = 'NODEBOOT_LEASE_HOLDER';

const MAINTAIN_SUFFIX = '/maintain';
/** Nobody can know when `maintain` runs, so everybody waits for it. */
export const MAINTAIN_PATIENCE_MS = 15 * 60_000;

export function maintainHolder(nodeName: string): string {
  return nodeName + MAINTAIN_SUFFIX;
}

export function isMaintain(holder: string | undefined): boolean {
  return holder?.endsWith(MAINTAIN_SUFFIX) === true;
}
