import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { argumentsIn, assign, type Variables } from '../../../../src/init-systems/shared/arguments.ts';
import { isOurs } from '../../../../src/init-systems/shared/definitions.ts';
import { kubeletService } from '../../../../templates/services/kubelet.ts';
import { environmentFile } from '../../../../templates/services/prepare.ts';
import { serviceScript } from '../../../../templates/services/scripts.ts';
import { renderShell } from '../../../../templates/shell/render.ts';
import fc from 'fast-check';

const PARSING_FUNCTIONS = renderShell('parse-environment.sh');
const folder = mkdtempSync(join(tmpdir(), 'launcher-'));
afterAll(() => rmSync(folder, { recursive: true }));

const shells = [['sh'], ['bash', '--posix'], ['busybox', 'sh']].filter(
  ([program, ...rest]) => spawnSync(program, [...rest, '-c', 'true']).status === 0,
);

describe.for(shells)('under %s', ([program, ...rest]) => {
  function afterLoading(file: string, script: string, env = {}) {
    writeFileSync(join(folder, 'env'), file);
    const options = {
      cwd: folder,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
      env: { PATH: process.env.PATH, ...env },
    } as const;
    return execFileSync(program, [...rest, '-c', `${PARSING_FUNCTIONS}\nload env defaults\n${script}`], options);
  }
  const split = '_rest=$A; while skip_blanks && [ -n "$_rest" ]; do take word; printf "%s\\0" "$_taken"; done';

  test('any value comes back from an environment file as it was', () => {
    const text = fc.string({ unit: fc.constantFrom(...'ab \t\n\\"\'$`*?[]()#=;:!é%'.split('')) });
    const property = fc.property(text, text, (A, B) => {
      expect(afterLoading(environmentFile({ A, B }), 'printf "%s\\0%s" "$A" "$B"')).toBe(`${A}\0${B}`);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test.for<[string, string[]]>([
    ['A="--a=1  --b=2"', ['--a=1', '--b=2']],
    ['A=--a=1 --b=2  \r\n', ['--a=1', '--b=2']],
    [`A='--a="x y" --b'`, ['--a=x y', '--b']],
    ['A="--a=\\"x y\\""', ['--a=x y']],
    ['A="--a \\\n  --b\n  --c"\n', ['--a', '--b', '--c']],
    ['# A=no\n; A=no\nnot a setting\nlonely\n  export A=*', ['*']],
    ['A="$(echo ran) `echo ran` $HOME"', ['$(echo', 'ran)', '`echo', 'ran`', '$HOME']],
    ['A="--unclosed', ['--unclosed']],
    ['A=\nB=--b', []],
    ['', []],
  ])('%j gives the arguments %j', ([file, words]) => {
    expect(afterLoading(file, split).split('\0').slice(0, -1)).toEqual(words);
    // Preflight reads the same.
    const variables: Variables = new Map();
    assign(variables, 'env', file, 'launcher');
    expect(argumentsIn(variables, 'A')[0]?.words ?? []).toEqual(words);
  });

  test("the user's own variable beats a default", () => {
    expect(afterLoading('A=default\nB=default', 'echo "$A $B"', { A: 'mine' })).toBe('mine default\n');
  });

  test("the user's proxy beats a default in the other case", () => {
    const file = 'HTTPS_PROXY=default\nNO_PROXY=default\nno_proxy=default';
    expect(afterLoading(file, 'echo "$HTTPS_PROXY,$NO_PROXY,$no_proxy"', { https_proxy: 'mine' })).toBe(
      ',default,default\n',
    );
  });

  test('the scripts parse, whatever the path of the program', () => {
    const service = kubeletService({ program: `/opt/it's "here" $(/kubelet`, environment: {} });
    for (const input of [serviceScript('launcher', service), serviceScript('respawner', service)]) {
      expect(spawnSync(program, [...rest, '-n'], { input, encoding: 'utf8' })).toMatchObject({ status: 0, stderr: '' });
    }
  });
});

test.for(['launcher', 'respawner'] as const)("the %s is marked as nodeboot's, as in earlier releases", (name) => {
  const script = serviceScript(name, kubeletService({ program: '/opt/@LOG@$&/kubelet', environment: {} }));
  expect(script).toMatch(/^#!\/bin\/sh\n# Written by nodeboot\. /);
  expect(isOurs(script)).toBe(true);
  expect(script.includes("exec '/opt/@LOG@$&/kubelet' ")).toBe(name === 'launcher');
});
