import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import type { Operator } from '../../lab/ssh.ts';

/** Runs a cluster command with `--json`, and expects this exit status. */
export async function outcome(operator: Operator, args: string[], status = 0) {
  const result = await operator.cluster(...args, '--json');
  expect(result.status, result.stderr).toBe(status);
  const parsed = JSON.parse(result.stdout);
  const errors = parsed.findings.filter(({ severity }) => severity === 'error');
  return { ...parsed, errors, ids: errors.map(({ id }) => id) as string[], ms: result.ms, stderr: result.stderr };
}

export function nodesOf(cp: Host): Promise<string> {
  return cp.must(`kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes --no-headers | awk '{ print $1, $2, $5 }'`);
}

export async function expectNoSecretsLeft(cp: Host): Promise<void> {
  await eventually(async () => expect(await cp.kubectl('-n', 'kube-system', 'get', 'secrets', '-o', 'name')).toBe(''), {
    timeoutMs: 30_000,
  });
}

/** Kills `cluster apply` once a host runs a command whose line matches. With `remoteToo`, kills that command as well. */
export async function killApplyAt(
  operator: Operator,
  host: Host,
  pattern: string,
  { remoteToo = false, delayMs = 0 } = {},
) {
  const running = operator.start('apply', '--yes');
  const seen = host.must([
    'sh',
    '-c',
    `until pgrep -f "$0"; do sleep 0.1; done; sleep ${delayMs / 1000}`,
    `[n]odeboot ${pattern}`,
  ]);
  const pids = await Promise.race([
    seen,
    running.result.then(({ output }) => Promise.reject(new Error(`It ended first:\n${output}`))),
  ]);
  await running.signal('SIGKILL');
  if (remoteToo) await host.run(['kill', '-KILL', ...pids.split('\n')]);
  await running.result;
}
