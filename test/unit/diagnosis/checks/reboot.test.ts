import { describe, expect, test } from 'vitest';
import { installRemedy } from '../../../../src/diagnosis/checks/packages.ts';
import { passes, reports } from '../../support/check-table.ts';
import { fakeHost } from '../../support/fake-host.ts';
import { CONTAINER, type Difference } from '../../support/preflight-node.ts';

const doctor = (difference: Difference): Difference => ({
  ...difference,
  subject: { command: 'doctor', finished: true, resuming: true },
});

describe('the runtime', () => {
  const state = (more: object) => ({ state: async () => ({ status: 'running', enabled: true, pid: 50, ...more }) });
  const [disabled, unmanaged] = [state({ enabled: false }), state({ unmanaged: true })];
  const login = { '/proc/1/loginuid': '4294967295', '/proc/50/loginuid': '1000' };
  const FINDING = 'runtime-not-enabled Service-containerd';

  passes('disabled, before init enables it', { init: disabled });
  reports('disabled on a node', doctor({ init: disabled }), `error ${FINDING}`, 'enable-service');
  reports('started by hand', { init: unmanaged, files: login }, `error ${FINDING}`, 'login session');
  reports('started by something unknown', { init: unmanaged }, `warning ${FINDING}`);
  reports(
    'started by hand, on a node that init repairs',
    { init: unmanaged, files: login, subject: { finished: true, resuming: true } },
    `warning ${FINDING}`,
  );
  passes('started by an entrypoint', { init: { ...unmanaged, name: 'none' }, files: { ...CONTAINER, ...login } });
});

describe('an init that has no adapter', () => {
  const init = { name: 'none', isFallback: true };
  const busybox = { '/proc/1/comm': 'init\n', '/etc/inittab': '::sysinit:/etc/init.d/rcS\n' };
  const ERROR = 'error service-not-at-boot InitSystem';

  reports('dinit', { init, files: { '/proc/1/comm': 'dinit\n' } }, ERROR, 'dinit', '--init-system none');
  reports("BusyBox's", { init, files: busybox }, ERROR, '::once:');
  reports("BusyBox's in a container", { init, files: { ...busybox, ...CONTAINER } }, ERROR);
  passes('once the line is there', {
    init,
    files: { ...busybox, '/etc/inittab': '::once:/bin/sh /etc/nodeboot/kubelet-respawn.sh start\n' },
  });
  passes('a container', { init, files: CONTAINER });
  passes('none by name', { init: { name: 'none' } });
  reports('none by name, later', doctor({ init: { name: 'none' } }), 'warning service-not-at-boot InitSystem');
});

describe('settings of this boot only', () => {
  const fstab = { '/etc/fstab': '/swapfile none swap sw 0 0\n', '/swapfile': '' };
  const forgets = { '/etc/sysctl.d/k8s.conf': '#net.ipv4.ip_forward = 1\n' };
  const loaded = { '/sys/module/br_netfilter/initstate': 'live' };

  passes('none', doctor({}));
  reports('forwarding', doctor({ files: forgets }), 'warning setting-not-at-boot', 'persist-sysctl');
  reports('the module', doctor({ files: loaded }), 'warning setting-not-at-boot', 'load-module');
  reports('swap', doctor({ files: fstab }), 'error setting-not-at-boot', '/etc/fstab');
  passes(
    'swap that the kubelet allows',
    doctor({ files: { ...fstab, '/var/lib/kubelet/config.yaml': 'failSwapOn: false' } }),
  );
  passes('swap whose file is gone', doctor({ files: { ...fstab, '/swapfile': undefined } }));
  passes(
    'all restored by the service',
    doctor({
      files: {
        ...fstab,
        ...forgets,
        ...loaded,
        '/etc/nodeboot/kubelet-prepare.sh': 'modprobe br_netfilter\nsysctl -q -w net.ipv4.ip_forward=1\nswapoff -a\n',
      },
    }),
  );
});

reports(
  'a line of sysctl.conf that undoes the fix',
  {
    files: {
      '/proc/sys/net/ipv4/ip_forward': '0',
      '/etc/sysctl.conf': '#net.ipv4.ip_forward=0\nnet.ipv4.ip_forward = 0\n',
    },
  },
  'error forwarding-off FileContent--proc-sys-net-ipv4-ip_forward',
  '["2: net.ipv4.ip_forward = 0"]',
  '"2s/^/#/"',
);

test("Void's kubelet is in the package kubernetes", async () => {
  const host = fakeHost({ files: { '/etc/os-release': 'ID="void"\n' } });
  expect(await installRemedy(host, 'kubelet')).toMatchObject({ argv: ['xbps-install', 'kubernetes'] });
});
