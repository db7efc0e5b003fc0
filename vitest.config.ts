import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const full = 'test/**/*.full.test.ts';
/** This one keeps every core busy on purpose. */
const alone = ['test/e2e/healthy.full.test.ts'];

/** The first test that needs them also builds the hosts' images. */
const onHosts = { testTimeout: 900_000, hookTimeout: 900_000, globalSetup: 'test/lab/global-setup.ts' };
const inTurn = (groupOrder: number) => ({ ...onHosts, fileParallelism: false, sequence: { groupOrder } });
const sideBySide = {
  ...onHosts,
  // A cluster often waits, so more files than cores keep those busy. With too many, the clusters starve.
  maxWorkers: Number(process.env.NODEBOOT_TEST_WORKERS ?? Math.min(availableParallelism() + 1, 4)),
  sequence: { groupOrder: 3 },
};
/** In a full run, the short suites fill the gaps that the long ones leave. */
const short = (groupOrder: number) => (process.env.NODEBOOT_TEST_FULL ? sideBySide : inTurn(groupOrder));

/** Each of these takes a quarter of an hour or more, and would run on alone if it started last. */
const longest =
  /\/(maintain|cluster-apply|reconfigure|virtual-address|every-init|reported|interruption|bare-host|etcd-upgrade|ansible|faults|properties)[^/]*\.full\./;

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => Number(!longest.test(moduleId));
    return (await super.sort(files)).toSorted((one, other) => rank(one) - rank(other));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          exclude: [full],
          testTimeout: 60_000,
          // The default leaves one core idle, which on two doubles the time.
          maxWorkers: availableParallelism(),
        },
      },
      { test: { name: 'oracle', include: ['test/oracle/**/*.test.ts'], exclude: [full], ...short(1) } },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], exclude: [full], ...short(2) } },
      { test: { name: 'full', include: [full], exclude: alone, ...sideBySide } },
      { test: { name: 'full-alone', include: alone, ...inTurn(4) } },
    ],
  },
});
