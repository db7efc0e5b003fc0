import type { Lab } from '../../test/lab/lab.ts';

/** Removes the lab when the work ends, and first prints its hosts' logs if that failed. */
export async function thenDestroy<T>(lab: Lab, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    console.error(await lab.logs());
    throw error;
  } finally {
    await lab.destroy();
  }
}
