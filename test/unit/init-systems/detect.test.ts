import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { openInitSystem } from '../../../src/init-systems/detect.ts';
import { fakeHost } from '../support/fake-host.ts';
import { machine, MACHINES, processFiles, type MachineName } from './machines.ts';

test.for(Object.keys(MACHINES) as MachineName[])('finds %s beside an idle systemd', async (name) => {
  const { init } = await machine(name, { files: { '/run/systemd/seats/': '' }, programs: { systemctl: () => {} } });
  expect(init).toMatchObject({ name, cgroupDriver: name === 'systemd' ? 'systemd' : 'cgroupfs' });
});

test.for<[string, Record<string, string>]>([
  ["an outer host's /run", { '/run/systemd/system/': '' }],
  ['runit in a container', processFiles(50, ['runsvdir', '/etc/service'], { nested: true })],
  ["a user's own runit", processFiles(50, ['runsvdir', '/home/me/service'], { uid: 1000 })],
  ["BusyBox's init", { ...processFiles(1, ['init']), '/etc/inittab': '', '/etc/init.d/': '' }],
])('is not fooled by %s', async ([, files]) => {
  expect((await machine('none', { files })).init.name).toBe('none');
});

test('a machine that shows nothing has no init', async () => {
  expect((await openInitSystem(fakeHost())).name).toBe('none');
});

test('a name overrides, and a wrong one is refused', async () => {
  const host = fakeHost(MACHINES.systemd);
  expect((await openInitSystem(host, 'OpenRC')).name).toBe('openrc');
  await expect(openInitSystem(host, 'upstart')).rejects.toMatchObject({
    kind: 'invalid',
    message: expect.stringContaining('systemd, openrc'),
  });
  await expect(openInitSystem(host, 'runit')).rejects.toThrow('no runsvdir is running');
});

describe("somebody else's adapter", () => {
  const folder = mkdtempSync(join(tmpdir(), 'adapter-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const adapter = (open: string) => `export default { name: 'x', isRunning: () => true, open: ${open} }`;

  test.for([
    ['absent', undefined, 'there is no such file'],
    ['throws', 'throw new Error("oops")', 'oops'],
    ['unexported', 'export const name = "x"', 'its default export is not an object'],
    ['partial', 'export default { name: "x" }', 'its default export lacks isRunning(), open()'],
    ['idle', 'export default { name: "x", isRunning: () => false, open() {} }', 'x is not running'],
    ['hollow', adapter('() => ({ name: "x" })'), 'what open() returns lacks title, cgroupDriver, install()'],
    ['supervisor', adapter('(_, kit) => kit.fromSupervisor({ ...kit.respawner, up: 1 })'), 'its supervisor lacks up()'],
    [
      'words',
      adapter('(_, kit) => kit.fromSupervisor({ ...kit.respawner, words: {} })'),
      'lacks words.status(), words.restart()',
    ],
    [
      'driver',
      adapter('async (_, kit) => ({ ...(await kit.fromSupervisor(kit.respawner)), cgroupDriver: "x" })'),
      'cgroupDriver must be',
    ],
  ])('is refused with the reason: %s', async ([name, source, reason]) => {
    const path = join(folder, `${name}.mjs`);
    if (source) writeFileSync(path, source);
    const host = fakeHost({ files: source ? { [path]: source } : {}, machine: { workingDirectory: folder } });
    const failure = await openInitSystem(host, `./${name}.mjs`).catch((error) => error);
    expect(failure).toMatchObject({ kind: 'invalid', findings: [{ id: 'init-adapter-invalid' }] });
    expect(failure.message).toContain(reason);
  });
});
