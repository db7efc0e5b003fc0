/** `import()` fails in code that comes from V8's code cache, so the bundle takes this function from its launcher. */
export function importModule(url: string): Promise<unknown> {
  return import(url);
}
