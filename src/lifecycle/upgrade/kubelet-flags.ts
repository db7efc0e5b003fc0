import type { Host } from '../../host/host.ts';
import type { Argument } from '../../model/config.ts';

/** Those that the installed kubelet does not know. It reads its flags before it prints its version, and so tells. */
export async function flagsUnknownToKubelet(host: Host, list: Argument[]): Promise<string[]> {
  if (list.length === 0) return [];
  const flags = list.map(({ name, value }) => `--${name}=${value}`);
  const { stderr } = await host.processes.query(['kubelet', ...flags, '--version']);
  const unknown = /unknown flag: --([\w-]+)/.exec(stderr)?.[1];
  const others = list.filter(({ name }) => name !== unknown);
  return unknown && others.length < list.length ? [unknown, ...(await flagsUnknownToKubelet(host, others))] : [];
}
