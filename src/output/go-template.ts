import { createEngine } from '@promptctl/go-template-js';
import { dig, isObject } from '../model/json.ts';

/** As Go prints a value of any type. */
function show(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(show).join(' ')}]`;
  if (typeof value === 'string') return value;
  if (!isObject(value)) return value === null ? '<nil>' : JSON.stringify(value);
  const entries = Object.keys(value)
    .toSorted()
    .map((key) => `${key}:${show(value[key])}`);
  return `map[${entries.join(' ')}]`;
}

/** With the two functions that Kubernetes adds to Go's. Throws at once if the template cannot be parsed. */
export function goTemplatePrinter(template: string, { allowMissing = true }): (document: unknown) => string {
  // The library takes these forms, and prints something else than Go.
  const [form] = (template.includes('printf') && /%[-+# ]*(0\d+[a-z.]|\d*\.\d+[sqvd])/.exec(template)) || [];
  if (form) throw new Error(`printf cannot apply ${form}`);
  const parsed = createEngine<unknown>({
    fromString: (text) => text,
    toString: show,
    missingKey: allowMissing ? 'default' : 'error',
    funcs: {
      exists: {
        fn: (item: unknown, ...keys: unknown[]) =>
          keys.reduce((value, key) => (Array.isArray(value) ? value[Number(key)] : dig(value, String(key))), item) !==
          undefined,
        argTypes: ['value', 'value'],
      },
      base64decode: { fn: (text: unknown) => Buffer.from(String(text), 'base64').toString(), argTypes: ['string'] },
    },
  }).parse(template);
  return (document) => {
    const text = parsed.evaluate(document).map(show).join('');
    // The library marks a verb of printf that it lacks, as Go marks a wrong one.
    const verb = /%!(\w)\(/.exec(text)?.[1];
    if (verb) throw new Error(`printf cannot apply %${verb}`);
    return text;
  };
}
