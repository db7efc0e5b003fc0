import { test } from 'vitest';
import { sharedLab } from '../lab/fixture.ts';
import { benchHost, expectSameFiles } from './support/bench.ts';
import { quickCases } from './support/cases.ts';

const host = sharedLab(benchHost);

test.each(quickCases)("init writes kubeadm's files for %s", async (_name, testCase) => {
  await expectSameFiles(host(), testCase);
});
