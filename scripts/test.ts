// `npm test [-- --full] [FILTER...]`: runs what this machine can run, and says what it cannot.
import { parseArgs } from 'node:util';
import { startVitest } from 'vitest/node';
import { buildIfStale } from '../test/lab/build.ts';
import { initLayer, initNames, release } from '../test/lab/disks.ts';
import { obstacle } from '../test/lab/machine.ts';

const { values, positionals: filters } = parseArgs({ options: { full: { type: 'boolean' } }, allowPositionals: true });
const inCi = !['', 'false', '0'].includes(process.env.CI ?? '');
const problem = obstacle();
const hostSuites = ['oracle', 'e2e', ...(values.full ? ['full', 'full-alone'] : [])];
if (values.full) process.env.NODEBOOT_TEST_FULL = '1';

await buildIfStale();
// Built side by side here, these are ready sooner than if each waited for the first test that needs it.
if (!problem && filters.length === 0) await Promise.all([release(), ...initNames.map(initLayer)]);

const vitest = await startVitest('test', filters, { watch: false, project: ['unit', ...(problem ? [] : hostSuites)] });
const skipped = vitest.state.getTestModules().flatMap((module) => [...module.children.allTests('skipped')]);
await vitest.close();

const leftOut = [
  ...(problem ? [`the suites ${hostSuites.join(', ')}: ${problem}`] : []),
  ...skipped.map((test) => `${test.module.relativeModuleId}: ${test.fullName}`),
];
for (const what of leftOut) console.error(`Left out ${what}`);
if (inCi && leftOut.length > 0) {
  console.error('In CI, a test that is left out is a failure.');
  process.exitCode = 1;
}
