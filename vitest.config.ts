import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const full = 'test/**/*.full.test.ts';
/** This one keeps every core busy on purpose. */
const alone = ['test/e2e/healthy.full.test.ts'];

/** The first test that needs them also builds the hosts' images. */
const onHosts = { testTimeout: 900_000, hookTimeout: 900_000, globalSetup: 'test/lab/global-setup.ts' };
const inTurn = (groupOrder: number) => ({ ...onHosts, fileParallelism: false, sequence: { groupOrder } });

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], exclude: [full], testTimeout: 60_000 } },
      { test: { name: 'oracle', include: ['test/oracle/**/*.test.ts'], exclude: [full], ...inTurn(1) } },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], exclude: [full], ...inTurn(2) } },
      {
        test: {
          name: 'full',
          include: [full],
          exclude: alone,
          ...onHosts,
          // With more files than cores, the clusters starve each other.
          maxWorkers: Math.min(availableParallelism(), 4),
          sequence: { groupOrder: 3 },
        },
      },
      { test: { name: 'full-alone', include: alone, ...inTurn(4) } },
    ],
  },
});
