import { expect, test } from 'vitest';
import { runProgram } from '../../../src/host/real/processes.ts';

const run = (script: string, timeoutMs: number) =>
  runProgram(['sh', '-c', script], { timeoutMs }, new AbortController().signal);

test.each([
  ['is stopped', 'exec sleep 60'],
  ['is killed if it ignores the signal', 'trap "" TERM; exec sleep 60'],
  ['has not succeeded if it then exits cleanly', 'trap "exit 0" TERM; while :; do sleep 0.1; done'],
])('a program that takes too long %s', async (_what, script) => {
  expect(await run(script, 300)).toMatchObject({ status: 124 });
});

test('a timeout of 0 is none', async () => {
  expect(await run('sleep 0.2', 0)).toMatchObject({ status: 0 });
});

test('a program has not timed out because this process stalled for longer than the timeout', async () => {
  const result = run('echo done', 2000);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2200);
  expect(await result).toMatchObject({ status: 0, stdout: 'done' });
});
