import type { Context } from '../../host/context.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { ControlPlaneSettings } from '../../model/config.ts';
import { failed, Failure } from '../../model/failure.ts';
import { fromWorded, isError, type WordedFinding } from '../../model/finding.ts';
import { tryParseJson } from '../../model/json.ts';
import { LEASE_HOLDER_VARIABLE } from '../../model/lease-holder.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { ChangeCommand } from '../../state/journal.ts';
import type { MaintainRecord } from '../../state/maintain-record.ts';

export interface MaintainContext extends Context {
  /** Those that were last applied to this node, so that it needs no API to know its duties. */
  settings: ControlPlaneSettings;
  installed: InstalledNode;
  /** Whether the duty's own change is unfinished. */
  resumes?: boolean;
  record: MaintainRecord;
  /** This run's identity in the cluster's Lease. */
  holder: string;
  api(this: void): Promise<KubeClient>;
}

export interface Duty {
  /** In the reason of its Events. */
  subject: string;
  /** The unfinished change that it finishes. */
  resumes?: ChangeCommand;
  isWanted(this: void, settings: ControlPlaneSettings): boolean;
  /** It only reads, and little, since nearly every run ends here. */
  isDue(this: void, context: MaintainContext): Promise<boolean>;
  /** Whether an unfinished change, which it otherwise waits for, cannot finish without it. */
  isUrgent?(this: void, context: MaintainContext): Promise<boolean>;
  longestRetryMs?(this: void, settings: ControlPlaneSettings): number;
  /** Runs under the Lease, and returns what it has done, if anything. */
  run(this: void, context: MaintainContext): Promise<string | undefined>;
  /** Runs after the Lease is released. */
  afterwards?(this: void, context: MaintainContext): Promise<string | undefined>;
}

const COMMAND_TIMEOUT_MS = 3600_000;

/** Runs a command as a person would. In a process of its own it holds the host's lock briefly, and fails alone. */
export async function runNodeboot<Fields>(
  { host, holder, report }: MaintainContext,
  args: string[],
): Promise<Fields & { findings: WordedFinding[] }> {
  const environment = { [LEASE_HOLDER_VARIABLE]: holder };
  const options = { environment, timeoutMs: COMMAND_TIMEOUT_MS, mayFail: true };
  const { status, stdout, stderr } = await host.processes.change([...host.machine.self, ...args, '--json'], options);
  const result = tryParseJson(stdout) as (Fields & { findings: WordedFinding[] }) | undefined;
  const findings = result?.findings.map(fromWorded) ?? [];
  if (result && status === 0) {
    findings.forEach(report);
    return result;
  }
  if (findings.some(isError)) throw new Failure('failed', findings);
  const evidence = [{ source: `nodeboot ${args.join(' ')}`, lines: stderr.split('\n').filter(Boolean).slice(-5) }];
  throw failed('command-failed', `\`nodeboot ${args.join(' ')}\` ended with exit status ${status}.`, { evidence });
}
