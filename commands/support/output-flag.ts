import { Flags } from '@oclif/core';
import type { Host } from '../../src/host/host.ts';
import { printerFor, type Printer } from '../../src/output/format.ts';

export const outputFlags = {
  output: Flags.string({
    char: 'o',
    default: 'text',
    helpValue: 'FORMAT',
    summary: "text, or with kubeadm's fields json, yaml, jsonpath=TEMPLATE or go-template=TEMPLATE.",
    description: 'Also jsonpath-as-json=TEMPLATE, jsonpath-file=FILE and go-template-file=FILE.',
  }),
  'allow-missing-template-keys': Flags.boolean({
    allowNo: true,
    summary: 'Whether a template may name a field that is absent. By default, true.',
  }),
};

/** Undefined for `text`, which each command prints in its own way. */
export function printerOf(
  host: Host,
  flags: { output: string; 'allow-missing-template-keys'?: boolean },
): Promise<Printer | undefined> {
  return printerFor(host, flags.output, flags['allow-missing-template-keys']);
}
