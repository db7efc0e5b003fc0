import { parse } from 'smol-toml';

export function tryParseToml(text: string): unknown {
  try {
    // Through JSON, so that documents compare by their values alone.
    return JSON.parse(JSON.stringify(parse(text, { integersAsBigInt: 'asNeeded' }), withoutBigInts));
  } catch {
    return undefined;
  }
}

function withoutBigInts(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value;
}
