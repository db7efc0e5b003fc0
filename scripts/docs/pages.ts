import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { commandsPage } from './commands.ts';
import { troubleshootingPage } from './troubleshooting.ts';

const NOTICE = '<!-- Made from the code by `npm run docs`. Do not edit. -->';

/** Each page as it should be on disk. */
export async function generatedPages(): Promise<{ path: string; text: string }[]> {
  const pages = { 'commands.md': await commandsPage(), 'troubleshooting.md': troubleshootingPage() };
  return Promise.all(
    Object.entries(pages).map(async ([name, text]) => {
      const path = join(import.meta.dirname, '../../docs', name);
      return { path, text: await format(`${NOTICE}\n\n${text}`, { ...(await resolveConfig(path)), filepath: path }) };
    }),
  );
}
