import { Args } from '@oclif/core';
import { closest } from 'fastest-levenshtein';
import { invalid } from '../src/model/failure.ts';
import { FINDINGS, type FindingId } from '../src/model/findings/catalog.ts';
import { advice } from '../src/model/remedy.ts';
import { table } from '../src/model/table.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

export default class Explain extends BaseCommand {
  static override summary = 'Say what a finding means and what to do about it.';
  static override description = 'Every finding ends with its id in brackets. Without an id, all are listed.';
  static override examples = ['<%= config.bin %> explain kubelet-unknown-flag'];
  static override args = { id: Args.string({ description: "A finding's id.", ignoreStdin: true }) };

  protected async execute(): Promise<CommandResult> {
    const { args } = await this.parse(Explain);
    const ids = (Object.keys(FINDINGS) as FindingId[]).toSorted();
    if (args.id === undefined) {
      const definitions = ids.map((id) => ({ id, ...FINDINGS[id] }));
      return { text: table(definitions.map(({ id, title }) => [id, title])), fields: { definitions } };
    }

    const typed = args.id.replace(/^\[|\]$/g, '').toLowerCase();
    const id = ids.find((known) => known === typed);
    if (!id) {
      const nearest = ids.find((known) => known.includes(typed)) ?? closest(typed, ids);
      throw invalid('usage', `No finding has the id ${JSON.stringify(args.id)}.`, {
        remedies: [advice(`The nearest is ${nearest}. nodeboot explain lists them all.`)],
      });
    }
    const { title, explanation, fix } = FINDINGS[id];
    return {
      text: `${title}  [${id}]\n\n${explanation}\n\nFix: ${fix}`,
      fields: { definitions: [{ id, ...FINDINGS[id] }] },
    };
  }
}
