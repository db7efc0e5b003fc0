import { expect, test } from 'vitest';
import { preflight, type Difference } from './preflight-node.ts';

/** The one finding, as `severity id check`, that a difference gives; and what its cause or remedies must say. */
export function reports(name: string, difference: Difference, summary: string, ...words: (string | RegExp)[]) {
  test(`${name}: ${summary}`, async () => {
    const result = await preflight(difference);
    expect(result.summary).toEqual([summary]);
    expect(result.status === 'refused').toBe(summary.startsWith('error'));
    for (const word of words) expect(JSON.stringify(result.findings[0])).toMatch(word);
  });
}

export function passes(name: string, difference: Difference) {
  test(`${name}: nothing`, async () => expect((await preflight(difference)).findings).toEqual([]));
}
