import { expect, test } from 'vitest';
import { median, summarise } from '../../../scripts/bench/measures.ts';
import { comparisonTable } from '../../../scripts/bench/report.ts';

test('the median of an even count lies between the middle two', () => {
  expect([median([10, 9, 100]), median([4, 1, 10, 2])]).toEqual([10, 3]);
});

test('a row has the ratio of the medians, or a median alone', () => {
  const rows = summarise(['init', 'dns', 'rerun'], {
    nodeboot: [
      { init: 8, rerun: 2 },
      { init: 9, rerun: 1 },
      { init: 30, rerun: 3 },
    ],
    kubeadm: [{ init: 17 }, { init: 19 }, { init: 18 }],
  });

  expect(rows).toMatchObject([
    { name: 'init', ratio: 0.5, nodeboot: { median: 9, worst: 30 } },
    { name: 'rerun', ratio: undefined, nodeboot: { median: 2, worst: 3 } },
  ]);
  expect(comparisonTable(rows)).toMatch(
    /9\.0 s \(30\.0\) +\| 18\.0 s \(19\.0\) +\| 0\.50 +\|\n.*\| 2\.0 s \(3\.0\) +\| +\| +\|$/,
  );
});
