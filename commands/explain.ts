import { Args } from '@oclif/core';
import { closest } from 'fastest-levenshtein';
import { invalid } from '../src/model/failure.ts';
import { FINDINGS, type FindingId } from '../src/model/findings/catalog.ts';
import { findBySymptom } from '../src/model/findings/search.ts';
import { advice } from '../src/model/remedy.ts';
import { table } from '../src/model/table.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

const IDS = (Object.keys(FINDINGS) as FindingId[]).toSorted();

export default class Explain extends BaseCommand {
  static override summary = 'Explain a finding or an error message, and how to fix it.';
  static override description =
    'Give the id that ends a finding, or an error message from kubeadm, the kubelet, kubectl, etcd or containerd. With no argument, it lists all findings.';
  static override examples = [
    '<%= config.bin %> explain kubelet-unknown-flag',
    '<%= config.bin %> explain "cni plugin not initialized"',
  ];
  static override args = {
    id: Args.string({ description: "A finding's id, or an error message in quotes.", ignoreStdin: true }),
  };

  protected async execute(): Promise<CommandResult> {
    const { args } = await this.parse(Explain);
    const definitions = (args.id === undefined ? IDS : lookUp(args.id)).map((id) => {
      const { title, explanation, fix } = FINDINGS[id];
      return { id, title, explanation, fix };
    });
    const text =
      args.id === undefined
        ? table(definitions.map(({ id, title }) => [id, title]))
        : definitions
            .map(({ id, title, explanation, fix }) => `${title}  [${id}]\n\n${explanation}\n\nFix: ${fix}`)
            .join('\n\n\n');
    return { text, fields: { definitions } };
  }
}

function lookUp(query: string): FindingId[] {
  const typed = query.replace(/^\[|\]$/g, '').toLowerCase();
  const id = IDS.find((known) => known === typed);
  const found = id ? [id] : findBySymptom(query);
  if (found.length > 0) return found;
  if (/\s/.test(typed)) {
    throw invalid('usage', 'No finding matches that message.', {
      remedies: [advice('Run nodeboot doctor on the node to look for the cause.')],
    });
  }
  const nearest = IDS.find((known) => known.includes(typed)) ?? closest(typed, IDS);
  throw invalid('usage', `No finding has the id ${JSON.stringify(query)}.`, {
    remedies: [advice(`The nearest is ${nearest}. nodeboot explain lists them all.`)],
  });
}
