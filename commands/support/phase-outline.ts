import type { Workflow } from '../../src/pipeline/phase.ts';
import { flatten } from '../../src/pipeline/plan.ts';

/** The tree as `--help` shows it. */
export function phaseOutline<C>({ command, phases }: Workflow<C>): string {
  const entries = flatten(phases).map(({ path, phase }) => ({
    name: path.replace(/[^/]+\//g, '  '),
    summary: phase.summary,
  }));
  const width = Math.max(...entries.map(({ name }) => name.length));
  const lines = entries.map(({ name, summary }) => `${name.padEnd(width)}  ${summary}`);
  return `Its phases, for --skip-phases and \`nodeboot ${command} phase\`:\n\n\`\`\`\n${lines.join('\n')}\n\`\`\``;
}
