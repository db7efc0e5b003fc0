import pLimit from 'p-limit';
import { Failure } from '../../src/model/failure.ts';
import type { Finding } from '../../src/model/finding.ts';
import { once } from '../../src/model/once.ts';
import { skipped, type Outcome } from '../../src/model/outcome.ts';
import { asFailure } from '../../src/pipeline/errors.ts';
import type { Group, Run } from '../../src/pipeline/phase.ts';
import { cleanUp, type ClusterContext } from '../../src/remote/context.ts';
import { AT_ONCE, merged, onHost } from '../../src/remote/findings.ts';
import type { Session } from '../../src/state/session.ts';

/** A phase on one host. Its path is `HOST/NAME`. */
export interface HostStep<C> {
  host: string;
  name: string;
  run: Run<C>;
}

/**
 * Runs the steps side by side. A failed phase aborts every connection, so it first lets the hosts that have begun
 * finish, and cleans up.
 */
export function runStage<C extends ClusterContext>(session: Session, context: C, steps: HostStep<C>[]): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const findings: Finding[] = [];
  const attempts: Promise<unknown>[] = [];
  const failure = once(async () => {
    await Promise.all(attempts);
    await cleanUp(context);
    return new Failure('failed', merged(findings));
  });

  const phaseOf = ({ host, name, run }: HostStep<C>): Group<C> => {
    const tryStep = async (own: C): Promise<Outcome | undefined> => {
      try {
        return findings.length > 0 ? skipped('another host has failed') : await run(own);
      } catch (error) {
        findings.push(...asFailure(error).findings.map((finding) => onHost(host, finding)));
        return undefined;
      }
    };
    const step: Run<C> = async (own) => {
      const attempt = limit(tryStep, own);
      attempts.push(attempt);
      return (await attempt) ?? Promise.reject(await failure());
    };
    return { name: host, summary: host, phases: [{ name, summary: name, run: step }] };
  };
  session.offerResume();
  return session.run({ command: 'cluster', areHosts: true, phases: steps.map(phaseOf) }, context);
}

/** Exit statuses 2 and 3 promise that no node has changed. */
export async function afterFirstChange(work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    throw error instanceof Failure ? new Failure('failed', error.findings) : error;
  }
}
