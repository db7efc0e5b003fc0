/** Made by `scripts/command-index.ts` at each build. */
declare module 'nodeboot:commands' {
  import type { Command } from '@oclif/core';

  export const commands: { cached: Command.Cached; load: () => Promise<Command.Class> }[];
}
