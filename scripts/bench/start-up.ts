import { execFileSync } from 'node:child_process';
import { median } from './measures.ts';

export interface StartUp {
  command: string;
  ms: number;
  /** Against `node -e 0`. */
  ratio: number;
}

/** Medians of runs that take turns, so that a busy moment costs each command alike. */
export function measureStartUp(nodeboot: string): StartUp[] {
  const commands = [
    { command: 'node -e 0', program: process.execPath, args: ['-e', '0'] },
    { command: 'nodeboot --version', program: nodeboot, args: ['--version'] },
    { command: 'nodeboot --help', program: nodeboot, args: ['--help'] },
  ].map((entry) => ({ ...entry, times: [] as number[] }));

  for (let run = 0; run < 21; run++) {
    for (const { program, args, times } of commands) {
      const started = performance.now();
      execFileSync(program, args);
      times.push(performance.now() - started);
    }
  }
  const bareNode = median(commands[0]?.times ?? []);
  return commands.map(({ command, times }) => ({ command, ms: median(times), ratio: median(times) / bareNode }));
}
