import { describe, expect } from 'vitest';
import { LOG_LIMIT_BYTES } from '../../templates/services/scripts.ts';
import { initNames, type Init } from '../lab/disks.ts';
import { test } from '../lab/fixture.ts';
import { expectLifeCycle } from './support/adapter-contract.ts';
import { Adapter, FLAGS_ENV, PROXY, service, SET_UP, soon } from './support/adapter.ts';
import * as distribution from './support/distribution-services.ts';

const withoutSystemd = initNames.filter((name) => name !== 'systemd');
const { program } = service;
const LOG = '/var/log/kubelet/kubelet.log';

describe.concurrent('every adapter', () => {
  test.for(withoutSystemd)('%s keeps the contract with BusyBox and a stray systemctl', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name });
    await init.host.must(distribution.BUSYBOX_WITH_SHIM);
    expect(await init.call('name')).toBe(name);
    await expectLifeCycle(init, name === 'none' ? '/etc/nodeboot/kubelet-respawn.sh start' : undefined);
  });

  test.for(initNames)('%s sees and restarts a runtime that it did not install', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name });
    const pid = Number(await init.host.must('pidof containerd'));
    expect(await init.call('state', 'containerd')).toEqual({
      status: 'running',
      enabled: true,
      pid,
      unmanaged: name === 'none' || undefined,
    });
    expect(
      await init.calls([
        ['enable', 'containerd'],
        ['start', 'containerd'],
      ]),
    ).toEqual([false, false]);
    expect(await init.call('state', 'crio')).toEqual({ status: 'absent', enabled: false });
    await expect(init.call('start', 'crio')).rejects.toThrow('no such service');
    if (name === 'none') return expect(init.call('restart', 'containerd')).rejects.toThrow('no such service');

    const [since, , after] = await init.calls([
      ['markLog', 'containerd'],
      ['restart', 'containerd'],
      ['state', 'containerd'],
    ]);
    expect(after.pid).not.toBe(pid);
    await soon(async () => {
      const { lines } = await init.call('readLog', 'containerd', { since, maxLines: 500 });
      expect(lines.filter((line) => line.includes('successfully booted'))).toHaveLength(1);
    });
    expect(await init.follow({ kind: 'read-log', service: 'containerd' })).toContain('successfully booted');
    const restarted = await init.host.must('pidof containerd');
    await init.follow({ kind: 'restart-service', service: 'containerd' });
    await soon(async () => expect(await init.host.must('pidof containerd')).not.toBe(restarted));
  });

  test.for(['systemd', 'openrc', 'runit', 's6'] as const)(
    '%s starts a disabled runtime for good',
    async (name, { lab }) => {
      const init = await Adapter.on(lab, name, { init: name });
      await init.call('stop', 'containerd');
      const disable = {
        systemd: 'systemctl disable containerd',
        openrc: 'rc-update del containerd default',
        runit: 'rm /etc/service/containerd',
        s6: 'touch /etc/s6/services/containerd/down',
      };
      await init.host.must(disable[name]);
      expect(await init.call('state', 'containerd')).toEqual({ status: 'stopped', enabled: false });
      await init.calls([
        ['enable', 'containerd'],
        ['start', 'containerd'],
      ]);
      await soon(() => init.host.must('ctr version'));
      await init.host.powerCut();
      expect(await init.call('state', 'containerd')).toMatchObject({ status: 'running', enabled: true });
    },
  );

  test.for(initNames)('%s never gives up, and its advice works', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name, files: { '/root/fail': '' } });
    await init.calls(SET_UP);
    await soon(async () => expect(Number(await init.host.must('ls /root/arguments.* | wc -l'))).toBeGreaterThan(13));
    await init.host.must('rm /root/fail');
    await soon(async () => expect((await init.call('state', 'kubelet')).status).toBe('running'));

    const { pid } = await init.process();
    const variables = { HTTPS_PROXY: 'http://other.invalid/$a "b" 100%' };
    await init.follow({ kind: 'set-service-environment', service: 'kubelet', variables });
    expect((await init.process(pid)).environment).toContain(`HTTPS_PROXY=${variables.HTTPS_PROXY}`);

    await init.call('stop', 'kubelet');
    await init.follow({ kind: 'enable-service', service: 'kubelet' });
    await init.process();
  });

  test.for(initNames)('%s leaves private mounts alone until a setting is persisted', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name, files: { '/etc/lab-private-mounts': '' } });
    const propagation = () => init.host.must('findmnt -no PROPAGATION /');
    await init.host.must('mount --make-rprivate /');
    await init.calls(SET_UP);
    await init.process();
    expect(await propagation()).toBe('private');

    const sysctl = { kind: 'persist-sysctl', key: 'net.ipv4.ip_default_ttl', value: '77' };
    const persisted = await init.calls([
      ['persist', { kind: 'share-mounts' }],
      ['persist', sysctl],
      ['persist', sysctl],
    ]);
    expect(persisted).toEqual([true, true, false]);
    await init.host.powerCut();
    if (name === 'none') await init.call('start', 'kubelet');
    await init.process();
    expect([await propagation(), await init.host.must('sysctl -n net.ipv4.ip_default_ttl')]).toEqual(['shared', '77']);
  });

  test('s6 removes a service of which the boot made a copy', async ({ lab }) => {
    const init = await Adapter.on(lab, 's6', { init: 's6' });
    await init.calls(SET_UP);
    await init.call('stop', 'kubelet');
    await init.host.must(`cd /run/service; rm kubelet; s6-svscanctl -an .; mkdir .new
      cp /etc/s6/services/kubelet/run .new; mv .new kubelet; s6-svscanctl -a .`);
    await init.call('start', 'kubelet');
    const { pid } = await init.process();
    await init.call('remove', 'kubelet');
    expect(await init.isAlive(pid)).toBe(false);
    expect(await init.host.must('ls -A /run/service/ /etc/s6/services')).not.toContain('kubelet');
  });

  test.for([
    ['s6', '/etc/s6/services/kubelet'],
    ['runit', '/etc/sv/kubelet'],
  ] as const)(
    '%s starts a service again in the directory that its removal kept',
    async ([name, directory], { lab }) => {
      const init = await Adapter.on(lab, name, { init: name });
      await init.host.write(`${directory}/conf`, 'OPTS=--kept\n');
      for (let round = 0; round < 3; round++) {
        await init.calls(SET_UP);
        const { pid } = await init.process();
        await init.call('remove', 'kubelet');
        expect(await init.isAlive(pid)).toBe(false);
        expect(await init.host.must(['ls', directory])).toBe('conf\ndown');
        // For one second, a restart that the scanner still has pending would start the next supervisor anyway.
        await init.host.must('sleep 1.5');
      }
    },
  );

  test.for(withoutSystemd)('%s bounds the log, and copes with a killed supervisor', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name });
    await init.calls(SET_UP);
    const { pid } = await init.process();
    await init.host.must(`yes filler | head -c ${3 * LOG_LIMIT_BYTES} >>${LOG}`);
    await soon(async () => {
      const sizes = (await init.host.must(`stat -c %s ${LOG} ${LOG}.1`)).split('\n');
      expect(Math.max(...sizes.map(Number))).toBe(LOG_LIMIT_BYTES);
    });
    await init.host.must(`echo later >>/proc/${pid}/fd/2`);
    expect((await init.call('readLog', 'kubelet', { maxLines: 3 })).lines).toMatchObject({ 0: 'filler', 2: 'later' });

    await init.host.must(`kill -KILL $(ps -o ppid= -p ${pid})`);
    await init.call('start', 'kubelet');
    const next = await init.process(pid);
    expect(await init.isAlive(pid)).toBe(false);
    await init.call('stop', 'kubelet');
    expect(await init.isAlive(next.pid)).toBe(false);
  });

  test.for(initNames)('%s finishes the job after being cut short at any effect', async (name, { lab }) => {
    const { host } = await Adapter.on(lab, name, { init: name });
    const script = await host.installScript('test/e2e/support/adapter-interrupter.ts');
    expect(Number(await host.must(['node', script], { input: JSON.stringify(service) }))).toBeGreaterThan(10);
  });

  test.for(initNames)('%s can be previewed by a user without privileges', async (name, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name });
    const wrapper = ['env', '-C', '/', 'setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
    const results = await init.calls([['name'], ['state', 'containerd'], ...SET_UP], { preview: true, wrapper });
    expect(results.slice(0, 3)).toMatchObject([
      name,
      { status: expect.stringMatching(/running|unknown/) },
      { changed: true },
    ]);
  });
});

interface Packaged {
  style: string;
  init: Init;
  files: Record<string, string>;
  start: string;
  replaced?: RegExp;
}

const extraArgs = { '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--max-pods=77\n' };
const startUnit = 'systemctl enable --now kubelet';
const startOpenrc = 'rc-update add kubelet default; rc-service kubelet start';
const packaged: Packaged[] = [
  { style: 'the upstream unit', init: 'systemd', files: distribution.upstreamLike(program), start: startUnit },
  ...['/etc', '/usr/lib'].map((root) => ({
    style: `a bare unit in ${root}`,
    init: 'systemd' as const,
    files: { [`${root}/systemd/system/kubelet.service`]: distribution.bareUnit(program), ...extraArgs },
    start: startUnit,
    replaced: /kubelet.service does not read \S+kubeadm-flags.env/,
  })),
  {
    style: 'a drop-in that silences the unit',
    init: 'systemd',
    files: {
      ...distribution.upstreamLike(program),
      '/etc/systemd/system/kubelet.service.d/quiet.conf': '[Service]\nStandardError=null\n',
    },
    start: startUnit,
    replaced: /quiet.conf discards the log/,
  },
  { style: "Alpine's script", init: 'openrc', files: distribution.alpineLike(program), start: startOpenrc },
  {
    style: "Gentoo's script",
    init: 'openrc',
    files: distribution.gentooLike(program),
    start: startOpenrc,
    replaced: /kept a copy/,
  },
  {
    style: "Void's directory",
    init: 'runit',
    files: distribution.voidLike(program),
    start: 'ln -s /etc/sv/kubelet /etc/service/',
    replaced: /kept a copy/,
  },
  {
    style: 'an s6 directory',
    init: 's6',
    files: distribution.voidLike(program, '/etc/s6/services/kubelet'),
    start: 'true',
    replaced: /kept a copy/,
  },
  {
    style: 'an LSB script',
    init: 'sysv',
    files: distribution.lsbScript(program),
    start: 'update-rc.d kubelet defaults; /etc/init.d/kubelet start',
    replaced: /kept a copy/,
  },
];

test.concurrent.for(packaged)(
  'takes over from $style, and gives it back',
  async ({ init: name, files, start, replaced }, { lab }) => {
    const init = await Adapter.on(lab, name, { init: name, files });
    const { host } = init;
    const contents = () => Promise.all(Object.keys(files).map((path) => host.read(path)));
    await host.must(`${start} >/dev/null 2>&1`);
    const old = Number(await soon(() => host.must('pgrep -fx "sleep 2000"')));

    await host.write(FLAGS_ENV, 'KUBELET_KUBEADM_ARGS="--hard=memory<5% --first"\n');
    const [{ findings }] = await init.calls([
      ['install', service],
      ['enable', 'kubelet'],
      ['restart', 'kubelet'],
    ]);
    expect(findings.map(({ cause }) => cause)).toEqual(replaced ? [expect.stringMatching(replaced)] : []);
    if (!replaced) expect(await contents()).toEqual(Object.values(files));
    expect(await init.calls(SET_UP)).toEqual([{ changed: false, findings: [] }, false, false]);

    const first = await init.process(old);
    expect(await init.isAlive(old)).toBe(false);
    expect(first.arguments).toEqual(
      expect.arrayContaining([...service.arguments, '--max-pods=77', '--hard=memory<5%']),
    );
    expect(first.environment).toContain(`HTTPS_PROXY=${PROXY}`);
    await soon(async () =>
      expect((await init.call('readLog', 'kubelet', { maxLines: 5 })).lines).toContain(`started as ${first.pid}`),
    );

    await host.write(FLAGS_ENV, 'KUBELET_KUBEADM_ARGS="--second"\n');
    await host.must(`kill -KILL ${first.pid}`);
    const second = await init.process(first.pid);
    expect(second.arguments.filter((word) => /first|second/.test(word))).toEqual(['--second']);

    await init.call('remove', 'kubelet');
    expect(await contents()).toEqual(Object.values(files));
    await host.powerCut();
    expect(await init.call('state', 'kubelet')).toEqual({ status: 'stopped', enabled: false });
  },
);
