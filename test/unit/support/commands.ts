import type { Commands } from '../../../commands/support/command-line.ts';
import { indexCommands } from '../../../scripts/command-index.ts';

/** As oclif's configuration has them: each prefix of a command's id is a topic. */
export async function allCommands() {
  const index = await indexCommands();
  return {
    findCommand: (id: string) => index.find((command) => command.id === id),
    findTopic: (name: string) => (index.some(({ id }) => id.startsWith(`${name}:`)) ? { name } : undefined),
  } as Commands;
}
