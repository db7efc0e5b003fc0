import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const full = 'test/**/*.full.test.ts';
/** This one keeps every core busy on purpose. */
const alone = ['test/e2e/healthy.full.test.ts'];
/** An idle control plane takes CPU time too, so two of these clusters at once starve each other. */
const large = [
  'ansible',
  'cluster-apply',
  'control-plane-loss',
  'etcd-upgrade',
  'high-availability',
  'maintain',
  'mixed-commands',
  'reconfigure',
  'reset',
  'restore',
  'virtual-address',
].map((name) => `test/e2e/${name}.full.test.ts`);

/** The first test that needs them also builds the hosts' images. */
const onHosts = { testTimeout: 900_000, hookTimeout: 900_000, globalSetup: 'test/lab/global-setup.ts' };
const inTurn = (groupOrder: number) => ({ ...onHosts, fileParallelism: false, sequence: { groupOrder } });
const sideBySide = {
  ...onHosts,
  // A cluster often waits, so these and one large cluster are more than the cores. With too many, they starve.
  maxWorkers: Number(process.env.NODEBOOT_TEST_WORKERS ?? Math.min(availableParallelism(), 4)),
  sequence: { groupOrder: 3 },
};
/** In a full run, the short suites fill the gaps that the long ones leave. */
const short = (groupOrder: number) => (process.env.NODEBOOT_TEST_FULL ? sideBySide : inTurn(groupOrder));

/** Each of these takes a quarter of an hour or more, and would run on alone if it started last. */
const longest = /\/(maintain-certificates|every-init|reported|interruption|bare-host|faults|properties)\.full\./;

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
      { test: { name: 'full', include: [full], exclude: [...large, ...alone], ...sideBySide } },
      { test: { name: 'full-large', include: large, ...inTurn(4) } },
      { test: { name: 'full-alone', include: alone, ...inTurn(5) } },
    ],
  },
});
