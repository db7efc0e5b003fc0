import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Host } from '../../test/lab/host.ts';
import type { Answer, Condition, Question } from './observer.ts';

/** Resolves when the condition is seen to hold: with its figure if it has one, and else with `performance.now()`. */
export type Observe = (condition: Condition, subject: Host) => Promise<number>;

export async function startObserver(cp: Host, image?: string): Promise<{ observe: Observe; stop: () => void }> {
  const program = [process.execPath, '--import', 'tsx', fileURLToPath(new URL('observer.ts', import.meta.url))];
  const child = spawn('ip', ['netns', 'exec', cp.namespace, ...program, cp.rootfs, cp.address], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  await once(child, 'message', { signal: AbortSignal.timeout(60_000) });

  child.setMaxListeners(0);
  let questions = 0;
  const observe: Observe = (condition, { name, address }) =>
    new Promise((resolve, reject) => {
      const question: Question = { id: questions++, condition, subject: { name, address, image } };
      child.on('message', ({ id, error, value }: Answer) => {
        if (id !== question.id) return;
        if (error) reject(new Error(error));
        else resolve(value ?? performance.now());
      });
      child.send(question);
    });
  return { observe, stop: () => child.kill() };
}
