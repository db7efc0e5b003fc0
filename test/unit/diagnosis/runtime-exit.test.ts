import { expect, test } from 'vitest';
import { withRuntimeExit } from '../../../src/diagnosis/components/runtime-exit.ts';
import { errorFinding } from '../../../src/model/finding.ts';

const down = errorFinding('runtime-not-running', 'It is down.');
const explain = (...lines: string[]) =>
  withRuntimeExit({ readLog: async () => ({ source: 'log', lines }) } as never, 'containerd', down);

test.each([
  [['containerd: failed to load TOML: line 3'], 'ended with: failed to load TOML: line 3.'],
  [['time="0" level=fatal msg="no such snapshotter"'], 'ended with: no such snapshotter.'],
  [['panic: invalid freelist page: 0', 'go.etcd.io/bbolt.(*freelist).read()'], 'database (meta.db) is damaged'],
])('%j is quoted until the runtime has started again', async (lines, cause) => {
  expect((await explain(...lines)).cause).toContain(cause);
  expect(await explain(...lines, 'level=info msg="containerd successfully booted in 0.1s"')).toBe(down);
});
