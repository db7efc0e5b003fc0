// Tokens and keys from files, since a command line shows in `ps`, in sudo's log and in a shell's history.
import type { ZodType } from 'zod';
import type { Host } from '../host/host.ts';
import { invalid } from '../model/failure.ts';
import type { FlagValues } from './flags.ts';
import { readSource } from './reader/source.ts';
import * as value from './schema/values.ts';

const SECRET_FLAGS = {
  token: value.token,
  'discovery-token': value.token,
  'tls-bootstrap-token': value.token,
  'certificate-key': value.certificateKey,
};

/** The value is left out of the error, since it may be most of a secret. */
export function checkValue(what: string, given: string | undefined, schema: ZodType): void {
  const issue = schema.optional().safeParse(given).error?.issues[0];
  if (issue) throw invalid('usage', `${what} ${issue.message}.`);
}

/** The one word in a file, or with `-` on standard input. Errors never quote it. */
export async function readSecretFile(host: Host, flag: string, path: string, schema?: ZodType): Promise<string> {
  if (path === '') throw invalid('usage', `${flag} takes the name of a file.`);
  const { name, text } = await readSource(host, path, flag);
  const secret = text.trim();
  if (secret === '') throw invalid('usage', `${flag}: ${name} is empty.`);
  if (/\s/.test(secret)) throw invalid('usage', `${flag}: ${name} must contain one word and nothing else.`);
  if (schema) checkValue(`${flag}: the text in ${name}`, secret, schema);
  return secret;
}

/** Standard input can be read only once. */
export function checkStandardInput(flags: FlagValues): void {
  const readers = ['config', ...Object.keys(SECRET_FLAGS).map((name) => `${name}-file`)].filter(
    (name) => flags[name] === '-',
  );
  if (readers.length > 1) throw invalid('usage', `Only one of --${readers.join(' and --')} can read standard input.`);
}

/** The same flags, with each `--NAME` read from its `--NAME-file`. */
export async function withSecretFiles<Flags extends FlagValues>(
  host: Host,
  flags: Flags,
): Promise<Flags & Partial<Record<keyof typeof SECRET_FLAGS, string>>> {
  checkStandardInput(flags);
  const secrets: Record<string, string> = {};
  for (const [name, schema] of Object.entries(SECRET_FLAGS)) {
    const path = flags[`${name}-file`];
    if (typeof path === 'string') secrets[name] = await readSecretFile(host, `--${name}-file`, path, schema);
  }
  return { ...flags, ...secrets };
}
