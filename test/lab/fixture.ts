import { afterAll, afterEach, test as base, beforeAll } from 'vitest';
import { isKept, Lab } from './lab.ts';

/** vitest's `test`, with a `lab` that is made for a test that asks for it and removed afterwards. */
export const test = base.extend<{ lab: Lab }>({
  lab: async ({ task }, use) => {
    const lab = await Lab.create();
    await use(lab);
    if (task.result?.state === 'fail') await showFailure(lab, task.result.errors?.[0]);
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
      await showFailure(lab, error as Error);
      throw error;
    }
  });
  afterEach(async ({ task }) => {
    if (lab && task.result?.state === 'fail') await showFailure(lab, task.result.errors?.[0]);
  });
  afterAll(() => lab && finish(lab));
  return () => shared;
}

/** vitest itself shows the error only when all files have run, which can be hours later. */
async function showFailure(lab: Lab, error?: { message: string; stack?: string; diff?: string }): Promise<void> {
  console.error(`FAILED: ${error?.stack ?? error?.message}\n${error?.diff ?? ''}\n${await lab.logs()}`);
  if (!process.env.NODEBOOT_LAB_KEEP) return;
  await lab.keep();
  console.error(`Kept for inspection: npm run lab -- exec ${lab.id} HOST; then npm run lab -- down ${lab.id}`);
}

async function finish(lab: Lab): Promise<void> {
  if (!isKept(lab)) await lab.destroy();
}
