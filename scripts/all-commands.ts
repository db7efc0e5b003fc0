// The target of oclif's explicit strategy: every command by its id.
import type { Command } from '@oclif/core';
import { commandFiles } from './command-files.ts';

const commands: Record<string, Command.Class> = {};
for (const [id, file] of commandFiles()) {
  const { default: exported } = (await import(file)) as { default: Command.Class | Record<string, Command.Class> };
  if (typeof exported === 'function') commands[id] = exported;
  else for (const [member, command] of Object.entries(exported)) commands[`${id}:${member}`] = command;
}

export default commands;
