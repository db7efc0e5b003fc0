import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { appendVariables } from '../../../src/init-systems/shared/wording.ts';
import type { Remedy } from '../../../src/model/remedy.ts';
import { maskSecrets } from '../../../src/model/secrets.ts';
import { machine, MACHINES, type MachineName } from './machines.ts';

const remedies: Remedy[] = [
  { kind: 'advice', text: 'Wait.' },
  { kind: 'command', text: 'Run it.', argv: ['echo', "it's"] },
  { kind: 'inspect', argv: ['ls', 'a b'] },
  ...['kubelet', 'containerd'].flatMap((service): Remedy[] => [
    { kind: 'restart-service', service },
    { kind: 'enable-service', service },
    { kind: 'read-log', service },
    { kind: 'set-service-environment', service, variables: { NO_PROXY: `a,"b'(` } },
  ]),
  { kind: 'persist-sysctl', key: 'net.ipv4.ip_forward', value: '1' },
  { kind: 'load-module', module: 'br_netfilter' },
  { kind: 'share-mounts' },
  { kind: 'mount-cgroups' },
  { kind: 'mount-cgroups', over: true },
  { kind: 'set-sandbox-image', configFile: '/etc/containerd/config.toml', image: 'a/pause:1' },
  { kind: 'disable-swap' },
  { kind: 'enable-cri-plugin', configFile: '/etc/containerd/config.toml' },
  { kind: 'set-cgroup-driver', configFile: '/etc/crio/crio.conf', driver: 'cgroupfs' },
];

const TOOLS = { systemd: /systemctl|journalctl/, openrc: /rc-service|rc-update/, runit: /\bsv /, s6: /s6-sv/ };

test.for(Object.keys(MACHINES) as MachineName[])('%s words every remedy in its own commands', async (name) => {
  const { init } = await machine(name);
  const worded = remedies.map((remedy) => init.word(remedy));
  for (const { text, commands } of worded) expect(text ?? commands[0]).toBeTruthy();
  const script = worded.flatMap(({ commands }) => commands).join('\n');
  expect(spawnSync('sh', ['-n'], { input: script }).status).toBe(0);
  for (const [owner, tools] of Object.entries(TOOLS)) expect(tools.test(JSON.stringify(worded))).toBe(owner === name);
});

test('a log is named where the distribution keeps it', async () => {
  const { init } = await machine('openrc', { files: { '/var/log/containerd.log': 'line\n' } });
  expect(init.word({ kind: 'read-log', service: 'containerd' })).toEqual({
    kind: 'read-log',
    purpose: 'look',
    commands: ['rc-service containerd status', 'tail -n 50 /var/log/containerd.log'],
  });
});

test('a sysctl is also set before each start, since /etc/sysctl.conf may come last at boot', async () => {
  const { commands } = (await machine('openrc')).init.word({ kind: 'persist-sysctl', key: 'a.b', value: '1' });
  expect(commands.map((line) => line.split(' ').at(-1))).toEqual([
    'a.b=1',
    '/etc/sysctl.d/99-zz-nodeboot-a.b.conf',
    '/etc/nodeboot/host.d/20-a.b.sh',
  ]);
});

const PROXY = 'http://me:a "PLANTED" $b\\`c&\'@proxy:3128';

test.for(Object.keys(MACHINES) as MachineName[])("%s prints neither a proxy's password nor a mask", async (name) => {
  const { init } = await machine(name);
  const variables = { HTTPS_PROXY: PROXY, NO_PROXY: '.svc' };
  const shown = JSON.stringify(
    maskSecrets(init.word({ kind: 'set-service-environment', service: 'containerd', variables })),
  );
  expect(shown).toContain('HTTPS_PROXY');
  expect(shown).not.toMatch(/PLANTED|\*\*\*/);
});

test.each(['HTTPS_PROXY', 'https_proxy'])('the pasted commands take the password from %s, whole', (variable) => {
  const directory = mkdtempSync(`${tmpdir()}/nodeboot-wording-`);
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = `${directory}/conf`;
  const commands = maskSecrets(appendVariables(file, { HTTPS_PROXY: PROXY, NO_PROXY: '.svc' }, 'export '));
  const { PATH } = process.env;
  expect(spawnSync('sh', ['-ec', commands.join('\n')], { env: { PATH, [variable]: PROXY } }).status).toBe(0);
  const read = spawnSync('sh', ['-c', `. ${file}; printenv HTTPS_PROXY NO_PROXY`], { env: { PATH }, encoding: 'utf8' });
  expect(read.stdout).toBe(`${PROXY}\n.svc\n`);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});
