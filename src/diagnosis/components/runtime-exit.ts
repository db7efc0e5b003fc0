// Why the container runtime exits as it starts, from its own log.
import type { InitSystem } from '../../init-systems/contract.ts';
import type { Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';

/** Enough to reach back over the stacks of a panic. */
const MAX_LINES = 1000;
const EXIT = /^(panic: |fatal error: |containerd: )|level=fatal/;
const STARTED = /successfully booted|Serving metrics|Started .*CRI-O/;
const DAMAGED = /go\.etcd\.io\/bbolt|invalid database|checksum error/;

/** Adds the runtime's exit message to a finding that it does not respond, if it has not started since. */
export async function withRuntimeExit(init: InitSystem, service: string, finding: Finding): Promise<Finding> {
  const log = await init.readLog(service, { maxLines: MAX_LINES }).catch(() => undefined);
  const index = log?.lines.findLastIndex((line) => EXIT.test(line)) ?? -1;
  const [message, ...later] = index < 0 ? [] : (log?.lines.slice(index) ?? []);
  if (!log || message === undefined || later.some((line) => STARTED.test(line))) return finding;

  const text = /msg="(.*)"/.exec(message)?.[1] ?? message.replace(/^containerd: /, '');
  const isDamaged = DAMAGED.test([message, ...later.slice(0, 20)].join('\n'));
  const cause = `${finding.cause} Its last start ended with: ${text.slice(0, 400).replace(/\.$/, '')}.`;
  const fix = isDamaged
    ? `Stop ${service}, move its root directory (by default /var/lib/containerd) away, and reboot. The images are then pulled again.`
    : `Correct that error, and restart ${service}.`;
  return {
    ...finding,
    cause: isDamaged ? `${cause} Its database (meta.db) is damaged, as after a power cut or a full disk.` : cause,
    evidence: [...finding.evidence, { source: log.source, lines: [message] }],
    remedies: [advice(fix), ...finding.remedies.filter(({ kind }) => !isDamaged || kind === 'read-log')],
  };
}
