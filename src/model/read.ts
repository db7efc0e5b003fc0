import { Failure } from './failure.ts';

/** "Absent" and "could not be read" are different answers. */
export type Read<Value> =
  | { status: 'found'; value: Value }
  | { status: 'absent'; value?: undefined }
  | { status: 'unreadable'; value?: undefined; failure: Failure };

/** For callers that can safely continue without the value. Others should let the read throw. */
export async function attemptRead<Value>(read: () => Promise<Value | undefined>): Promise<Read<Value>> {
  try {
    const value = await read();
    return value === undefined ? { status: 'absent' } : { status: 'found', value };
  } catch (error) {
    if (error instanceof Failure) return { status: 'unreadable', failure: error };
    throw error;
  }
}
