import { afterAll, afterEach, test as base, beforeAll } from 'vitest';
import { isKept, Lab } from './lab.ts';

/** vitest's `test`, with a `lab` that is made for a test that asks for it and removed afterwards. */
export const test = base.extend<{ lab: Lab }>({
  lab: async ({ task }, use) => {
    const lab = await Lab.create();
    await use(lab);
    if (task.result?.state === 'fail') await showFailure(lab);
    await finish(lab);
  },
});

/** One lab for all tests of a file or a `describe`. Call the result, inside a test, for what `setUp` returned. */
export function sharedLab<T>(setUp: (lab: Lab) => Promise<T>): () => T {
  let lab: Lab | undefined;
  let shared: T;

  beforeAll(async () => {
    lab = await Lab.create();
    try {
      shared = await setUp(lab);
    } catch (error) {
      await showFailure(lab);
      throw error;
    }
  });
  afterEach(async ({ task }) => {
    if (lab && task.result?.state === 'fail') await showFailure(lab);
  });
  afterAll(() => lab && finish(lab));
  return () => shared;
}

async function showFailure(lab: Lab): Promise<void> {
  console.error(await lab.logs());
  if (!process.env.NODEBOOT_LAB_KEEP) return;
  await lab.keep();
  console.error(`Kept for inspection: npm run lab -- exec ${lab.id} HOST; then npm run lab -- down ${lab.id}`);
}

async function finish(lab: Lab): Promise<void> {
  if (!isKept(lab)) await lab.destroy();
}
