import { namesOf } from '../guards.ts';
import type { Action, Stage } from './action.ts';

/** One numbered entry for each stage. Hosts of a stage that get the same change share a line. */
export function planLines(stages: Stage[]): string[] {
  let lastDetails = '';
  return stages.flatMap((stage, index) => {
    const groups = new Map<string, Action[]>();
    for (const action of stage) {
      const key = JSON.stringify([action.summary, action.details]);
      if (!groups.get(key)?.push(action)) groups.set(key, [action]);
    }
    const number = `${index + 1}. `.padStart(5);
    const lines = [...groups.values()].flatMap((actions) => {
      const { summary = '', details = [] } = actions[0] ?? {};
      const isRepeated = details.length > 0 && details.join() === lastDetails;
      lastDetails = details.join();
      const head = `${namesOf(actions.map(({ host }) => host))}: ${summary}${isRepeated ? ', in the same way' : ''}`;
      return [head, ...(isRepeated ? [] : details.map((line) => `  ${line}`))];
    });
    return lines.map((line, at) => (at === 0 ? number : ' '.repeat(number.length)) + line);
  });
}
