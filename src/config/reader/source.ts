import { resolve } from 'node:path';
import { fetchBytes } from '../../host/download.ts';
import type { Host } from '../../host/host.ts';
import { codeOf, invalid, messageOf, type Failure } from '../../model/failure.ts';

export interface Source {
  /** How findings name it. */
  name: string;
  text: string;
}

const REASONS: Record<string, string> = {
  EISDIR: 'it is a directory',
  EACCES: 'this user may not read it',
};

/** By the byte order mark or, without one, by where the zero bytes of the first character fall. */
function encodingOf(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

export function isUrl(path: string): boolean {
  return /^https?:\/\//.test(path) && URL.canParse(path);
}

/** `-` is standard input. Never reads past the limit, so a device or an endless pipe is refused at once. */
export async function readSource(
  host: Host,
  path: string,
  what = 'the configuration',
  { takesUrl = false, maxMib = 1 } = {},
): Promise<Source> {
  const name = path === '-' ? 'standard input' : path;
  const file = path === '-' ? '/dev/stdin' : resolve(host.machine.workingDirectory, path);
  const maxBytes = maxMib << 20;
  const unreadable = (why: string): Failure =>
    invalid('config-unreadable', `Cannot read ${what} from ${name}: ${why}.`);
  const bytes =
    takesUrl && isUrl(path)
      ? await fetchBytes(host, { url: path, maxBytes })
      : await host.files.readRange(file, 0, maxBytes + 1).catch((error: unknown) => {
          throw unreadable(REASONS[codeOf(error) ?? ''] ?? messageOf(error));
        });
  if (!bytes) throw unreadable('there is no such file');
  if (bytes.length > maxBytes) throw unreadable(`it is larger than ${maxMib} MiB`);
  const text = new TextDecoder(encodingOf(bytes))
    .decode(bytes)
    .replaceAll(/\r\n?/g, '\n')
    // Files that were joined with `cat` keep a byte order mark at the start of each part.
    .replaceAll(/^\uFEFF/gm, '');
  if (text.includes('\0')) throw unreadable('it is not text in UTF-8 or UTF-16');
  return { name, text };
}
