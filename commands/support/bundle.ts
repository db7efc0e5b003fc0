// The bundle holds all of nodeboot. Compiling it would be most of a start, so the build keeps V8's code cache beside it.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { getRawAsset, isSea } from 'node:sea';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { importModule } from '../../src/host/import-module.ts';
import type * as Main from './main.ts';

export const BUNDLE = 'bundle.cjs';
export const CODE_CACHE = 'bundle.cache';
export const LAUNCHER = 'nodeboot.cjs';
/** All that Node.js needs to run nodeboot. */
export const PROGRAM_FILES = [LAUNCHER, BUNDLE, CODE_CACHE];

/** From the single executable, or from beside the running code. */
export function readProgramFile(name: string): Buffer {
  return isSea() ? Buffer.from(getRawAsset(name) as ArrayBuffer) : readFileSync(join(__dirname, name));
}

export interface LoadedBundle {
  exports: typeof Main;
  /** Covers the functions that have run so far. */
  makeCodeCache: () => Buffer;
}

/**
 * V8 checks only its own version and flags, and the length of the source. It would run stale code for a changed bundle
 * of the same length, and may crash on the cache of another architecture or build of Node.js.
 */
function cacheKey(source: Buffer): Buffer {
  return Buffer.from(JSON.stringify([crc32(source), process.arch, process.versions, process.config]));
}

export function loadBundle(folder: string, source: Buffer, cache?: Buffer): LoadedBundle {
  const key = cacheKey(source);
  const matches = cache?.subarray(0, key.length).equals(key);
  const script = new Script(`(function (module, require, __dirname, importModule) {${source.toString()}\n})`, {
    filename: BUNDLE,
    cachedData: matches ? cache?.subarray(key.length) : undefined,
  });
  const module = { exports: {} as typeof Main };
  const run = script.runInThisContext() as (...parameters: unknown[]) => void;
  run(module, createRequire(join(folder, BUNDLE)), folder, importModule);
  return { exports: module.exports, makeCodeCache: () => Buffer.concat([key, script.createCachedData()]) };
}
