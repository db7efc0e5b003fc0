import { defineConfig } from 'vitest/config';

const full = 'test/**/*.full.test.ts';

/** Tests on hosts want every core, so their files take turns. A first use also builds what the hosts are made of. */
const onHosts = {
  fileParallelism: false,
  testTimeout: 600_000,
  hookTimeout: 600_000,
  globalSetup: 'test/lab/global-setup.ts',
};

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], exclude: [full], testTimeout: 60_000 } },
      {
        test: {
          name: 'oracle',
          include: ['test/oracle/**/*.test.ts'],
          exclude: [full],
          ...onHosts,
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          exclude: [full],
          ...onHosts,
          sequence: { groupOrder: 2 },
        },
      },
      { test: { name: 'full', include: [full], ...onHosts, sequence: { groupOrder: 3 } } },
    ],
  },
});
