import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { withCgroupDriver, withCriPlugin, withSandboxImage } from '../../../../src/diagnosis/fix/containerd-config.ts';
import { dig } from '../../../../src/model/json.ts';

const V2 = 'io.containerd.grpc.v1.cri';
const V3 = 'io.containerd.cri.v1.runtime';
const runtimes = `plugins."${V2}".containerd.runtimes`;

test.each([
  ['disabled_plugins = ["cri"] # Docker\n', 'disabled_plugins = [] # Docker\n'],
  [
    `# "cri" is off\ndisabled_plugins = ['btrfs', '${V2}', "zfs"]`,
    `# "cri" is off\ndisabled_plugins = ['btrfs', "zfs"]`,
  ],
  [`disabled_plugins = [\n  "${V2}", # why\n  "${V3}",\n]\n`, 'disabled_plugins = [\n  # why\n  \n]\n'],
  ['required_plugins = ["cri"]\n', 'required_plugins = ["cri"]\n'],
  ['disabled_plugins = ["cri"', undefined],
])('the CRI plugin is turned on in %j', (before, after) => {
  expect(withCriPlugin(before)).toBe(after);
});

test("only the default runtime's value changes, and not a byte else", () => {
  const config = (value: boolean) => `# SystemdCgroup = false is the default
version = 2
[${runtimes}.other.options]
  SystemdCgroup = false
[${runtimes}.runc]
  runtime_type = "io.containerd.runc.v2"
  [${runtimes}.runc.options]
    SystemdCgroup=${value}   # mind this
`;
  expect(withCgroupDriver(config(false), 'systemd')).toBe(config(true));
  expect(withCgroupDriver(config(true), 'cgroupfs')).toBe(config(false));
  expect(withCgroupDriver(config(true), 'systemd')).toBe(config(true));
});

test.each([
  ['no file', '', V2],
  ['comments alone', '# nothing yet', V2],
  ['version 1 without tables', 'disabled_plugins = []\n', V2],
  ['version 1 with tables', '[plugins.cri]\n', 'cri'],
  [
    "Debian's",
    `version = 2\n[plugins]\n  [plugins."${V2}"]\n    [plugins."${V2}".cni]\n      bin_dir = "/usr/lib/cni"\n`,
    V2,
  ],
  ['version 3', `version = 3\n[plugins.'${V3}'.containerd.runtimes.runc.options]\n  BinaryName = ''\n`, V3],
  ["version 3 with version 2's table", `version = 3\n[${runtimes}.runc.options]\nSystemdCgroup = true\n`, V3],
  ['an inline table', `version = 2\n[${runtimes}.runc]\noptions = { BinaryName = "crun" }\n`, V2],
  ['dotted keys', `version = 2\n[${runtimes}]\nrunc.options.BinaryName = "crun"\n`, V2],
  ['CRLF and a huge number', `version = 2\r\nmax = 9223372036854775807\r\n[${runtimes}.runc]\r\n`, V2],
])('the driver is set in %s', (_name, before, plugin) => {
  const after = withCgroupDriver(before, 'systemd')!;
  const document = parse(after, { integersAsBigInt: 'asNeeded' });
  expect(dig(document, 'plugins', plugin, 'containerd', 'runtimes', 'runc')).toMatchObject({
    runtime_type: 'io.containerd.runc.v2',
    options: { SystemdCgroup: true },
  });
  expect(document).toMatchObject(parse(before, { integersAsBigInt: 'asNeeded' }));
  expect(after).toContain(/#.*/.exec(before)?.[0] ?? '');
});

test('a file without a version gets one, and full plugin names', () => {
  const after = withCgroupDriver(
    '# "zfs" hangs\ndisabled_plugins = ["zfs", "restart"]\n',
    'systemd',
    'runc',
    'v2.1.4',
  )!;
  expect(parse(after)).toMatchObject({
    version: 2,
    disabled_plugins: ['io.containerd.snapshotter.v1.zfs', 'io.containerd.internal.v1.restart'],
  });
  expect(after).toContain('# "zfs" hangs');
});

test.each([
  ['1.7.24', true],
  ['v2.0.0', false],
  ['2.2.7+unknown', false],
  ['v2.3.0', true],
])("version 1's tables are edited for containerd %s: %s", (release, isEdited) => {
  for (const before of ['[plugins.cri]\n', 'disabled_plugins = ["unheard-of"]\n']) {
    expect(withCgroupDriver(before, 'systemd', 'runc', release) !== undefined).toBe(isEdited);
    expect(withSandboxImage(before, 'a/pause:1', release) !== undefined).toBe(isEdited);
  }
});

test.each([
  ['version = 2', [V2, 'sandbox_image']],
  ['version = 3', ['io.containerd.cri.v1.images', 'pinned_images', 'sandbox']],
])('the sandbox image is set under %s', (before, path) => {
  expect(dig(parse(withSandboxImage(before, 'a/pause:1')!), 'plugins', ...path)).toBe('a/pause:1');
});
