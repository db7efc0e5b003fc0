import type { Host } from '../host/host.ts';
import type { Processes } from '../host/processes.ts';
import { parseVersion } from '../model/version.ts';

// Keyed by `processes`, which is shared by copies of a host that differ only in their abort signal.
const answers = new WeakMap<Processes, Promise<string | undefined>>();

async function askKubelet(processes: Processes): Promise<string | undefined> {
  const kubelet = await processes.find('kubelet');
  if (!kubelet) return undefined;
  const { stdout } = await processes.query([kubelet, '--version']);
  const version = parseVersion(/\bv\d\S*/.exec(stdout)?.[0] ?? '');
  if (!version) return undefined;
  // Image tags do not have a distribution's own suffix.
  const prerelease = /^(alpha|beta|rc)\.\d+/.exec(version.prerelease.join('.'))?.[0];
  return `v${version.major}.${version.minor}.${version.patch}${prerelease ? `-${prerelease}` : ''}`;
}

/** Such as `v1.34.3`; undefined without a working kubelet binary. It is slow to start, so it is asked only once. */
export function installedKubeletVersion({ processes }: Host): Promise<string | undefined> {
  const answer = answers.get(processes) ?? askKubelet(processes);
  answers.set(processes, answer);
  return answer;
}

/** For a run that installs this version, so that all of it, and a dry run too, plans for that kubelet. */
export function assumeKubeletVersion({ processes }: Host, version: string): void {
  answers.set(processes, Promise.resolve(version));
}
