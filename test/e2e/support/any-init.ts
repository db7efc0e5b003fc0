import { expect } from 'vitest';
import type { Host } from '../../lab/host.ts';
import type { Result } from '../../lab/running.ts';

export function expectNoSystemdWords({ stdout, stderr }: Result) {
  expect(stdout + stderr).not.toMatch(/systemctl|journalctl/);
}

/** Cuts the power. Where no init runs, it then runs the line that nodeboot printed for the entrypoint. */
export async function reboot(host: Host, printed: Result) {
  await host.powerCut();
  if (host.init !== 'none') return;
  const line = /sh -c '.*kubelet-respawn.sh start'/.exec(printed.stderr);
  expect(line).not.toBeNull();
  await host.must(line![0]);
}
