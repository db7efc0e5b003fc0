import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { getRawAsset, isSea } from 'node:sea';
import { BUNDLE, CODE_CACHE, loadBundle } from './bundle.ts';

function read(name: string): Buffer {
  return isSea() ? Buffer.from(getRawAsset(name) as ArrayBuffer) : readFileSync(join(__dirname, name));
}

const { main } = loadBundle(__dirname, read(BUNDLE), read(CODE_CACHE)).exports;
// Requests that a failure left open would keep the process alive.
void main(process.argv.slice(2)).then((status) => process.exit(status));
