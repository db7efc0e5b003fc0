// The machine that the test hosts run on.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

export const checkout = fileURLToPath(new URL('../..', import.meta.url));
export const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
export const hasCgroupV2 = existsSync('/sys/fs/cgroup/cgroup.controllers');

export function labFile(name: string): string {
  return join(checkout, 'test/lab', name);
}

export function labText(name: string): string {
  return readFileSync(labFile(name), 'utf8');
}

export function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/** Why test hosts cannot run here, if they cannot. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux') return 'test hosts need Linux';
  if (process.getuid?.() !== 0) return 'test hosts need root';
  return undefined;
}

/** Installs the Debian packages, given by program, whose program is not on PATH. */
export async function installMissing(packages: Record<string, string>): Promise<void> {
  const missing = Object.entries(packages).flatMap(([program, names]) => (isOnPath(program) ? [] : names.split(' ')));
  if (missing.length === 0) return;
  if (!isOnPath('apt-get')) throw new Error(`Install these packages first: ${missing.join(' ')}`);

  console.error(`test hosts: installing ${missing.join(' ')}`);
  const apt = execa({ env: { DEBIAN_FRONTEND: 'noninteractive' } });
  // One unreachable third-party source must not stop the install.
  await apt({ reject: false })`apt-get update -qq`;
  await apt`apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 ${missing}`;
}
