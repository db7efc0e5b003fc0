// install.sh against a local server. provisioning.full runs it on a test host, with the real executable.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

const script = fs.readFileSync(join(import.meta.dirname, '../../../install.sh'), 'utf8');
const program = (name: string) => `#!/bin/sh\necho ${name}\n`;
const published = (name: string, content: string) => ({
  [name]: content,
  [`${name}.sha256`]: `${hash('sha256', content)}  ${name}\n`,
});
const X64 = 'nodeboot-linux-x64';
const release = { ...published(X64, program('x64')), ...published('nodeboot-linux-arm64', program('arm64')) };

async function setUp(files: Record<string, string | undefined> = release, machine = 'x86_64') {
  const requests: string[] = [];
  const server = createServer(({ url = '' }, response) => {
    requests.push(url);
    const content = files[url.replace('/v1/', '')];
    response.writeHead(content === undefined ? 404 : 200).end(content);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const root = fs.mkdtempSync(join(tmpdir(), 'install-script-'));
  onTestFinished(() => {
    server.close();
    fs.rmSync(root, { recursive: true });
  });
  fs.writeFileSync(join(root, 'uname'), `#!/bin/sh\n[ "$1" = -m ] && echo ${machine} || echo Linux\n`, { mode: 0o755 });
  const [directory, address] = [join(root, "it's $a bin"), `127.0.0.1:${(server.address() as { port: number }).port}`];
  const base = {
    PATH: `${root}:${process.env.PATH}`,
    NODEBOOT_URL: `http://${address}/v1/`,
    NODEBOOT_BIN_DIR: directory,
  };
  const run = (env = {}, input = script) =>
    execa({ input, env: { ...base, ...env }, extendEnv: false, reject: false })`sh`;
  const list = () => (fs.existsSync(directory) ? fs.readdirSync(directory) : []);
  return { run, list, requests, address, directory, target: join(directory, 'nodeboot') };
}

test.for([
  ['x86_64', 'x64'],
  ['aarch64', 'arm64'],
])('on %s it installs that executable, and a second run downloads only the checksum', async ([machine, name]) => {
  const { run, list, requests, target } = await setUp(release, machine);

  expect(await run()).toMatchObject({ exitCode: 0, stdout: `Installed nodeboot ${name} as ${target}.` });
  expect([fs.readFileSync(target, 'utf8'), fs.statSync(target).mode & 0o777]).toEqual([program(name), 0o755]);

  expect(await run()).toMatchObject({ exitCode: 0, stdout: `${target} is up to date.` });
  expect(requests.slice(2)).toEqual([`/v1/nodeboot-linux-${name}.sha256`]);
  expect(list()).toEqual(['nodeboot']);
});

test('a link that it replaces is kept, and what that points to is not touched', async () => {
  const { run, directory, target } = await setUp();
  fs.mkdirSync(directory);
  fs.writeFileSync(join(directory, 'old'), program('old'), { mode: 0o755 });
  fs.symlinkSync('old', target);

  expect(await run()).toMatchObject({ exitCode: 0 });

  expect([target, `${target}.previous`].map((path) => fs.readFileSync(path, 'utf8'))).toEqual(
    ['x64', 'old'].map(program),
  );
  expect(fs.readlinkSync(`${target}.previous`)).toBe('old');
});

const sum = hash('sha256', program('x64'));

test.for([sum, `${sum.toUpperCase()} *${X64}\r\n`, `sha256:${sum}\r`, ` ${sum}\t${X64}`])(
  'the checksum may be %j',
  async (text) => {
    const { run } = await setUp({ [X64]: program('x64') });
    expect(await run({ NODEBOOT_SHA256: text })).toMatchObject({ exitCode: 0 });
  },
);

test.for([
  ['a changed file', { [X64]: program('other') }, {}, 'has the checksum'],
  ['a file that is not the pinned one', {}, { NODEBOOT_SHA256: '0'.repeat(64) }, 'NODEBOOT_SHA256 says'],
  ['an empty pin', {}, { NODEBOOT_SHA256: '' }, 'NODEBOOT_SHA256 does not hold'],
  ['a missing checksum', { [`${X64}.sha256`]: undefined }, {}, `Cannot download ${X64}.sha256`],
  ['a login page', { [`${X64}.sha256`]: '<html>' }, {}, 'does not hold a SHA-256'],
  ['a missing file', { [X64]: undefined }, {}, `Cannot download ${X64} `],
  ['a program that cannot run', published(X64, '#!/no/loader\n'), {}, 'does not run'],
  ['no address', {}, { NODEBOOT_URL: '' }, 'Set NODEBOOT_URL'],
] as const)('%s is refused, and the installed one stays', async ([, files, env, message]) => {
  const { run, list, directory, target } = await setUp({ ...release, ...files });
  fs.mkdirSync(directory);
  fs.writeFileSync(target, program('old'), { mode: 0o755 });

  expect(await run(env)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });

  expect([list(), fs.readFileSync(target, 'utf8')]).toEqual([['nodeboot'], program('old')]);
});

test('another architecture is refused by name', async () => {
  const { run, requests } = await setUp(release, 'riscv64');
  expect(await run()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Linux on riscv64') });
  expect(requests).toEqual([]);
});

test("a mirror's password is not shown", async () => {
  const { run, address } = await setUp({});
  const { stderr } = await run({ NODEBOOT_URL: `http://me:hunter2@${address}/v1` });
  expect(stderr).toContain(`***@${address}`);
  expect(stderr).not.toContain('hunter2');
});

test('a script that was cut short does nothing', async () => {
  const { run, requests } = await setUp();
  for (const missing of [3, 9, 200, 1500]) await run({}, script.slice(0, -missing));
  expect(requests).toEqual([]);
});
