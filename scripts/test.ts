// `npm test [-- --full] [FILTER...]`: runs what this machine can run, and says what it cannot.
import { parseArgs } from 'node:util';
import { startVitest, type TestModule } from 'vitest/node';
import { buildIfStale } from '../test/lab/build.ts';
import { initLayer, initNames, release } from '../test/lab/disks.ts';
import { obstacle } from '../test/lab/machine.ts';

const { values, positionals: filters } = parseArgs({ options: { full: { type: 'boolean' } }, allowPositionals: true });
const inCi = !['', 'false', '0'].includes(process.env.CI ?? '');
const problem = obstacle();
const suites = { quick: ['oracle', 'e2e'], full: 'full', large: 'full-large', alone: 'full-alone' };
const hostSuites = values.full ? Object.values(suites).flat() : suites.quick;
if (values.full) process.env.NODEBOOT_TEST_FULL = '1';

await buildIfStale();
// Built side by side here, these are ready sooner than if each waited for the first test that needs it.
if (!problem && filters.length === 0) await Promise.all([release(), ...initNames.map(initLayer)]);

async function run(...project: string[]): Promise<TestModule[]> {
  // Two runs cannot both keep a live summary on the terminal.
  const reporters = values.full ? { reporters: [['default', { summary: false }] as ['default', object]] } : {};
  const vitest = await startVitest('test', filters, { watch: false, passWithNoTests: true, project, ...reporters });
  const modules = vitest.state.getTestModules();
  await vitest.close();
  return modules;
}

async function runAll(): Promise<TestModule[]> {
  if (problem) return run('unit');
  if (!values.full) return run('unit', ...hostSuites);
  // One run of vitest has one limit on its workers, and the large clusters need their own.
  const sideBySide = await Promise.all([run('unit', ...suites.quick, suites.full), run(suites.large)]);
  return [...sideBySide.flat(), ...(await run(suites.alone))];
}

const modules = await runAll();
// A file whose worker died has not failed, and has not passed either.
const failed = modules.filter((module) => !['passed', 'skipped'].includes(module.state()));
for (const { relativeModuleId } of failed) console.error(`Failed: ${relativeModuleId}`);
const passed = modules.filter((module) => module.state() === 'passed');
console.error(`${passed.length} of ${modules.length} files passed.`);
if (process.exitCode && failed.length === 0) console.error('The run failed outside the tests. See above.');
if (failed.length > 0 || modules.length === 0) process.exitCode = 1;

const skipped = modules.flatMap((module) => [...module.children.allTests('skipped')]);
const leftOut = [
  ...(problem ? [`the suites ${hostSuites.join(', ')}: ${problem}`] : []),
  ...skipped.map((test) => `${test.module.relativeModuleId}: ${test.fullName}`),
];
for (const what of leftOut) console.error(`Left out ${what}`);
if (inCi && leftOut.length > 0) {
  console.error('In CI, a test that is left out is a failure.');
  process.exitCode = 1;
}
