import { describe, expect, test } from 'vitest';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { alpineLike, upstreamLike } from '../../e2e/support/distribution-services.ts';
import { machine, processFiles, service } from './machines.ts';

const causes = ({ findings }) => findings.map(({ cause }) => cause);

describe('systemd', () => {
  const upstream = upstreamLike('/usr/bin/kubelet');
  const dropIn = '/etc/systemd/system/kubelet.service.d/20-mine.conf';
  const showing = (properties: string) => ({ systemctl: () => ({ stdout: properties.replaceAll(' ', '\n') }) });

  test('a first start needs one command and no reload', async () => {
    const programs = showing('LoadState=loaded ActiveState=inactive NeedDaemonReload=no NRestarts=0');
    const { host, init, installed } = await machine('systemd', { programs });
    await init.install(service, installed);
    await init.enable('kubelet');
    await init.start('kubelet');
    expect(host.effects.filter((effect) => effect.startsWith('run'))).toEqual(['run systemctl start kubelet.service']);
  });

  test.for([
    ['RequiredBy=docker.service', true],
    ['WantedBy=multi-user.target', false],
  ] as const)('a disabled runtime with %s starts at boot: %s', async ([property, enabled]) => {
    const programs = showing(`LoadState=loaded NeedDaemonReload=no UnitFileState=disabled ${property}`);
    expect(await (await machine('systemd', { programs })).init.state('containerd')).toMatchObject({ enabled });
  });

  test('a masked unit is left masked', async () => {
    const { host, init, installed } = await machine('systemd', {
      links: { '/etc/systemd/system/kubelet.service': '/dev/null' },
    });
    await expect(init.install(service, installed)).rejects.toMatchObject({ findings: [{ id: 'service-masked' }] });
    expect(host.effects).toEqual([]);
  });

  test("a proxy in the user's drop-in is not overruled", async () => {
    const files = { ...upstream, [dropIn]: '[Service]\nEnvironment="A=1" "HTTP_PROXY=http://mine"\n' };
    const { host, init, installed } = await machine('systemd', { files });
    expect(causes(await init.install(service, installed))).toEqual([]);
    expect(await host.files.read('/etc/nodeboot/kubelet.env')).not.toContain('HTTP_PROXY');
  });

  test("a drop-in that ignores kubeadm's files is overruled for as long as it is there", async () => {
    const files = { ...upstream, [dropIn]: '[Service]\nExecStart=\nExecStart=/usr/bin/kubelet\n' };
    const { host, init, installed } = await machine('systemd', { files });
    const override = '/etc/systemd/system/kubelet.service.d/zz-nodeboot.conf';
    expect(causes(await init.install(service, installed))).toEqual([
      expect.stringContaining(`${dropIn} does not read`),
    ]);
    expect(await host.files.exists(override)).toBe(true);
    await host.files.remove(dropIn);
    expect((await init.install(service, installed)).changed).toBe(true);
    expect(await host.files.exists(override)).toBe(false);
  });

  test("a drop-in with the operator's own arguments is kept", async () => {
    const files = { ...upstream, [dropIn]: '[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --max-pods=50\n' };
    const { host, init, installed } = await machine('systemd', { files });
    await init.install(service, installed);
    expect(await host.files.exists('/etc/systemd/system/kubelet.service.d/zz-nodeboot.conf')).toBe(false);
    expect(await init.ownDefinition(service)).toMatchObject({ path: dropIn });
  });

  test('a unit that names a missing program is overruled', async () => {
    const { init, installed } = await machine('systemd', { files: upstreamLike('/opt/bin/kubelet') });
    expect(causes(await init.install(service, installed))).toEqual([
      expect.stringContaining('/opt/bin/kubelet, which does not exist'),
    ]);
  });

  test.for([
    ['ActiveState=activating SubState=auto-restart MainPID=0 NRestarts=0', 'exiting'],
    ['ActiveState=active MainPID=7 NRestarts=1', 'exiting'],
    ['ActiveState=active MainPID=8 NRestarts=9', 'running'],
    ['ActiveState=active MainPID=7 NRestarts=0', 'running'],
    ['ActiveState=failed MainPID=0 NRestarts=5', 'stopped'],
  ])('%s is %s', async ([properties, status]) => {
    const files = {
      '/proc/uptime': '100.0 0',
      ...processFiles(7, ['kubelet'], { startTicks: 9900 }),
      ...processFiles(8, ['kubelet']),
    };
    const { init } = await machine('systemd', {
      files,
      programs: showing(`LoadState=loaded NeedDaemonReload=no ${properties}`),
    });
    expect((await init.state('kubelet')).status).toBe(status);
  });
});

describe('OpenRC', () => {
  const alpine = alpineLike('/usr/bin/kubelet');
  const script = alpine['/etc/init.d/kubelet'];

  test.for<[string, Record<string, string>]>([
    ['discards the log', { '/etc/init.d/kubelet': script.replace(/.*error_log.*/, '') }],
    ['supervise-daemon', { '/etc/init.d/kubelet': script.replace('supervisor=', '#supervisor=') }],
    ['does not read /var/lib/kubelet/config.yaml', { '/etc/conf.d/kubelet': '' }],
    ['would have a shell evaluate', { '/var/lib/kubelet/kubeadm-flags.env': 'KUBELET_KUBEADM_ARGS="--a=$(id)"\n' }],
  ])('a script is replaced for a reason: %s', async ([reason, files]) => {
    const { init, installed } = await machine('openrc', { files: { ...alpine, ...files } });
    expect(causes(await init.install(service, installed))).toEqual([expect.stringContaining(reason)]);
  });

  test('a runtime that an enabled service wants starts at boot', async () => {
    const { init } = await machine('openrc', {
      files: {
        '/etc/init.d/containerd': '',
        '/etc/init.d/crio': '',
        '/etc/init.d/a': 'depend() {\n\twant containerd\n}',
      },
      links: { '/etc/runlevels/default/a': '/etc/init.d/a' },
    });
    expect([(await init.state('containerd')).enabled, (await init.state('crio')).enabled]).toEqual([true, false]);
  });

  test('its files are removed even after the journal was lost', async () => {
    const { host, init, installed } = await machine('openrc');
    await init.install(service, installed);
    await host.files.remove('/var/lib/nodeboot');
    expect(await init.remove('kubelet', installedFiles(host.files, await openJournal(host.files)))).toBe(true);
    expect([await host.files.exists('/etc/init.d/kubelet'), await host.files.exists('/etc/nodeboot')]).toEqual([
      false,
      false,
    ]);
  });
});

describe('runit', () => {
  test("on Void, a package's update is kept from replacing the script", async () => {
    const { host, init, installed } = await machine('runit', { files: { '/etc/xbps.d/': '' } });
    await init.install(service, installed);
    expect(await host.files.read('/etc/xbps.d/nodeboot-kubelet.conf')).toContain('preserve=/etc/sv/kubelet/run\n');
  });

  test.for([
    ['0', false],
    ['2000', true],
  ] as const)("links through Void's paths; SigCgt %s", async ([caught, signalled]) => {
    const files = processFiles(9, ['runsvdir', '/run/runit/runsvdir/current'], { caught });
    const { host, init, installed } = await machine('runit', { files });
    await init.install(service, installed);
    await init.enable('kubelet');
    expect(await host.files.readLink('/etc/runit/runsvdir/default/kubelet')).toBe('/etc/sv/kubelet');
    expect(host.effects.includes('send SIGALRM to process 9')).toBe(signalled);
  });
});

describe('s6', () => {
  test.for([
    ['a copy', '/etc/s6-linux-init/current/run-image/service', '/run/service/kubelet'],
    ['a link to a copy', '/etc/services.d', '/run/s6/legacy-services/kubelet'],
  ] as const)('where a boot leaves %s, both places are written and restored', async ([, image, live]) => {
    const scripts = [`${image}/kubelet/run`, `${live}/run`];
    const { host, init, installed } = await machine('s6', {
      files: Object.fromEntries(scripts.map((path) => [path, 'exec kubelet'])),
      programs: { 's6-svstat': () => ({ stdout: 'false -1' }) },
      links: live.startsWith('/run/service') ? {} : { '/run/service/kubelet': live },
    });
    const contents = () => Promise.all(scripts.map((path) => host.files.read(path)));
    await init.install(service, installed);
    expect(await contents()).toEqual(scripts.map(() => expect.stringContaining('kubelet-launch.sh')));
    await init.remove('kubelet', installed);
    expect(await contents()).toEqual(['exec kubelet', 'exec kubelet']);
    expect(await host.files.exists(`${image}/kubelet/down`)).toBe(true);
  });

  test("defines the service in s6-linux-init's image", async () => {
    const image = '/etc/s6-linux-init/current/run-image/service';
    const { host, init, installed } = await machine('s6', { files: { [`${image}/`]: '' } });
    expect(causes(await init.install(service, installed))).toEqual([]);
    expect(await host.files.exists(`${image}/kubelet/run`)).toBe(true);
  });

  test('says so if it finds no place that lasts', async () => {
    const { init, installed } = await machine('s6');
    expect((await init.install(service, installed)).findings).toMatchObject([{ id: 'service-not-at-boot' }]);
  });
});

describe('without systemd', () => {
  const log = '/var/log/kubelet/kubelet.log';

  test.for([
    ['7 9900', 'running'],
    ['7 9900\n6 9700', 'exiting'],
    ['7 9900\n6 100', 'running'],
    ['8 9000\n6 8900', 'running'],
    ['6 9700', 'exiting'],
    ['7 1234', 'exiting'],
  ])('the starts %j mean %s', async ([starts, status]) => {
    const files = {
      '/proc/uptime': '100.0 0',
      '/run/nodeboot/kubelet.respawner': '1 1\n',
      '/run/nodeboot/kubelet.starts': `${starts}\n`,
      ...processFiles(7, ['kubelet'], { startTicks: 9900 }),
      ...processFiles(8, ['kubelet'], { startTicks: 9000 }),
    };
    const { init, installed } = await machine('none', { files });
    await init.install(service, installed);
    expect((await init.state('kubelet')).status).toBe(status);
  });

  test('a mark hides older lines, and no newer ones after a rotation', async () => {
    const { host, init } = await machine('none', { files: { [log]: 'old\n' } });
    const since = await init.markLog('kubelet');
    const read = async () => (await init.readLog('kubelet', { since, maxLines: 9 })).lines;
    await host.files.write(log, 'old\nnew\n', 0o600);
    expect(await read()).toEqual(['new']);
    await host.files.move(log, `${log}.1`);
    await host.files.write(log, 'after the rotation\n', 0o600);
    expect(await read()).toEqual(['after the rotation']);
  });
});
