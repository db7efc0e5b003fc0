import pLimit from 'p-limit';
import { Failure, type FailureKind } from '../model/failure.ts';
import { fromWorded, type Finding, type WordedFinding } from '../model/finding.ts';

/** How many hosts are worked on at once. */
export const AT_ONCE = 30;

export function onHost(name: string, finding: Finding): Finding {
  return { hosts: [name], ...finding };
}

export function fromHost(name: string, finding: WordedFinding): Finding {
  return onHost(name, fromWorded(finding));
}

/** One finding for all hosts that have the same, with the first one's evidence. */
export function merged(findings: Finding[]): Finding[] {
  const byMeaning = new Map<string, Finding>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.id, finding.severity, finding.cause, finding.remedies]);
    const first = byMeaning.get(key);
    if (first) first.hosts?.push(...(finding.hosts ?? []).filter((name) => !first.hosts?.includes(name)));
    else byMeaning.set(key, { ...finding, hosts: finding.hosts && [...finding.hosts] });
  }
  return [...byMeaning.values()];
}

/** Works on all hosts side by side, and returns the findings of those that failed. */
export async function tryEach<H extends { name: string }>(
  hosts: H[],
  work: (host: H) => Promise<unknown>,
): Promise<Finding[]> {
  const results = await pLimit(AT_ONCE).map(hosts, async (host) => {
    try {
      await work(host);
      return [];
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return error.findings.map((finding) => onHost(host.name, finding));
    }
  });
  return results.flat();
}

export function stopAt(findings: Finding[], kind: FailureKind = 'refused'): void {
  if (findings.length > 0) throw new Failure(kind, merged(findings));
}
