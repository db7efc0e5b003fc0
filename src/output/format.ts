import { resolve } from 'node:path';
import type { Host } from '../host/host.ts';
import { invalid, messageOf } from '../model/failure.ts';
import { toJson } from '../model/json.ts';
import { toYaml } from '../model/yaml.ts';

/** The document as `-o json` or `-o yaml` prints it in kubeadm. Undefined for any other format. */
export function formatDocument(format: string | undefined, document: object, indent = 4): string | undefined {
  if (format === 'json') return JSON.stringify(document, null, indent);
  return format === 'yaml' ? toYaml(document) : undefined;
}

export type Printer = (document: object) => string;

export const FORMATS = ['text', 'json', 'yaml'];
export const TEMPLATE_FORMATS = [
  'jsonpath',
  'jsonpath-as-json',
  'jsonpath-file',
  'go-template',
  'go-template-file',
  'template',
  'templatefile',
];

/** The printer for a value of `-o`, or undefined for `text`. It refuses a template before any work is done. */
export async function printerFor(host: Host, output: string, allowMissing = true): Promise<Printer | undefined> {
  const plain = output.toLowerCase();
  if (plain === 'text') return undefined;
  if (FORMATS.includes(plain)) return (document) => formatDocument(plain, document)?.replace(/\n?$/, '\n') ?? '';
  const [, format = '', given] = /^([^=]*)(?:=(.+))?$/s.exec(output) ?? [];
  if (!TEMPLATE_FORMATS.includes(format) || given === undefined) {
    const formats = [...FORMATS, ...TEMPLATE_FORMATS.map((name) => `${name}=…`)].join(', ');
    throw invalid('usage', `--output takes ${formats}, not "${output}".`);
  }
  const template = format.endsWith('file')
    ? await host.files.read(resolve(host.machine.workingDirectory, given))
    : given;
  if (template === undefined) throw invalid('usage', `The template file ${given} does not exist.`);

  const refusing = <T>(evaluate: () => T): T => {
    try {
      return evaluate();
    } catch (error) {
      throw invalid('usage', `The template of --output cannot be evaluated: ${messageOf(error).replace(/\.$/, '')}.`);
    }
  };
  const make = format.startsWith('jsonpath')
    ? (await import('./jsonpath.ts')).jsonPathPrinter
    : (await import('./go-template.ts')).goTemplatePrinter;
  const options = { allowMissing, asJson: format === 'jsonpath-as-json' };
  const print = refusing(() => make(template, options));
  return (document) => refusing(() => print(toJson(document)));
}
