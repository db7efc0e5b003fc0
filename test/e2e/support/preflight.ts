import { configPath, writeClusterConfig, type ConfigOverrides } from '../../lab/cluster.ts';
import type { Host } from '../../lab/host.ts';

export const CONTAINERD_CONFIG = '/etc/containerd/config.toml';

/** Runs init's preflight alone. `problems` has the id of each error and warning. */
export async function preflight(host: Host, args: string[] = [], config?: ConfigOverrides) {
  await writeClusterConfig(host, config);
  const { status, stdout } = await host.nodeboot(
    'init',
    'phase',
    'preflight',
    '--config',
    configPath,
    '--json',
    ...args,
  );
  const result = JSON.parse(stdout);
  const problems = result.findings.filter(({ severity }) => severity !== 'info').map(({ id }) => id);
  return { ...result, status, problems: problems.toSorted(), text: JSON.stringify(result.findings) };
}
