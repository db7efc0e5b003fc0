import { expect, test } from 'vitest';
import { kubeletArgument } from '../../../src/diagnosis/checks/kubelet-settings.ts';
import { bareUnit, upstreamLike } from '../../e2e/support/distribution-services.ts';
import { kubeletArguments } from '../support/preflight-node.ts';
import { machine, service, type MachineName } from './machines.ts';

const [DEFAULT, SYSCONFIG] = ['/etc/default/kubelet', '/etc/sysconfig/kubelet'];
const extra = (value: number) => `KUBELET_EXTRA_ARGS=--v=${value}\n`;
const both = { [DEFAULT]: extra(1), [SYSCONFIG]: extra(2) };
const upstream = upstreamLike('/usr/bin/kubelet');
const UNIT = '/etc/systemd/system/kubelet.service';

async function verbosity(name: MachineName, files: Record<string, string>, { given = {}, finished = false } = {}) {
  const { host, init } = await machine(name, { files });
  const node = kubeletArguments(given) as never;
  return (await kubeletArgument({ host, init, node, origins: [], finished }, 'v'))?.value;
}

test.for<[string, MachineName, Record<string, string>, string | undefined]>([
  ["runit's OPTS", 'runit', { '/etc/sv/kubelet/conf': 'OPTS="--v 3" # not --v=4' }, '3'],
  ['a variable that grows', 'openrc', { '/etc/conf.d/kubelet': 'A=--v=3\ncommand_args="${A} --b"' }, '3'],
  ['extra arguments in conf', 'runit', { '/etc/sv/kubelet/conf': `export ${extra(3)}` }, '3'],
  ["another init's file", 'runit', { '/etc/conf.d/kubelet': 'command_args=--v=3' }, undefined],
  ['the later file', 'sysv', both, '2'],
  ["the later file, in nodeboot's unit", 'systemd', both, '2'],
  ['the one file that a kept unit reads', 'systemd', { ...upstream, ...both }, '1'],
  ['the later flag', 'none', { [DEFAULT]: 'KUBELET_EXTRA_ARGS="--v=1 \\\n --v=2"' }, '2'],
  ['a variable that nothing uses', 'none', { [DEFAULT]: 'DAEMON_ARGS=--v=1' }, undefined],
  ['export', 'sysv', { [DEFAULT]: `export ${extra(1)}` }, '1'],
  ['export', 'systemd', { [DEFAULT]: `export ${extra(1)}` }, undefined],
  ['a drop-in', 'systemd', { [`${UNIT}.d/20.conf`]: '[Service]\nEnvironment="KUBELET_EXTRA_ARGS=--a --v=5"' }, '5'],
])('%s under %s', async ([, name, files, expected]) => {
  expect(await verbosity(name, files)).toBe(expected);
});

test('kubeletExtraArgs come after OPTS and command_args, and before KUBELET_EXTRA_ARGS', async () => {
  const given = { v: '9' };
  expect(await verbosity('runit', { '/etc/sv/kubelet/conf': 'OPTS=--v=3' }, { given })).toBe('9');
  expect(await verbosity('openrc', { '/etc/conf.d/kubelet': 'command_args=--v=3' }, { given })).toBe('9');
  expect(await verbosity('systemd', { [DEFAULT]: extra(1) }, { given })).toBe('1');
});

test("the operator's own unit counts, since it is kept", async () => {
  expect(await verbosity('systemd', { [UNIT]: bareUnit('/usr/bin/kubelet --v 7') })).toBe('7');
});

test('a unit that will be replaced counts only on a node that runs it', async () => {
  const files = { '/usr/lib/systemd/system/kubelet.service': bareUnit('/usr/bin/kubelet --v 7') };
  expect([await verbosity('systemd', files), await verbosity('systemd', files, { finished: true })]).toEqual([
    undefined,
    '7',
  ]);
});

test.for([
  ['http_proxy=http://mine', false],
  ['export HTTP_PROXY=http://ignored', true],
] as const)('under systemd, with %s, the proxy of the run is used: %s', async ([line, isUsed]) => {
  const { host, init, installed } = await machine('systemd', { files: { [DEFAULT]: line } });
  await init.install(service, installed);
  expect((await host.files.read('/etc/nodeboot/kubelet.env'))?.includes('HTTP_PROXY')).toBe(isUsed);
});
