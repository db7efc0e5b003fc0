import { kubeletService } from '../../../templates/services/kubelet.ts';
import { openInitSystem } from '../../../src/init-systems/detect.ts';
import { installedFiles } from '../../../src/state/installed-files.ts';
import { openJournal } from '../../../src/state/journal.ts';
import { fakeHost, type FakeHostOptions } from '../support/fake-host.ts';

/** The files under /proc of one process. */
export function processFiles(
  pid: number,
  argv: string[],
  { uid = 0, nested = false, startTicks = 1, caught = '0' } = {},
) {
  return {
    [`/proc/${pid}/comm`]: `${argv[0]}\n`,
    [`/proc/${pid}/cmdline`]: `${argv.join('\0')}\0`,
    [`/proc/${pid}/stat`]: `${pid} (${argv[0]}) S 1 ${'0 '.repeat(17)}${startTicks} 0`,
    [`/proc/${pid}/status`]: `Uid:\t${uid}\t${uid}\nNSpid:\t${pid}${nested ? '\t1' : ''}\nSigCgt:\t${caught}\n`,
  };
}

export const MACHINES = {
  systemd: { files: { ...processFiles(1, ['systemd']), '/run/systemd/system/': '' } },
  openrc: {
    files: { ...processFiles(1, ['init']), '/run/openrc/softlevel': 'default', '/etc/runlevels/default/': '' },
  },
  sysv: { files: { ...processFiles(1, ['init']), '/etc/inittab': '', '/etc/init.d/': '', '/etc/rc3.d/': '' } },
  runit: {
    files: {
      ...processFiles(9, ['runsvdir', '-P', '/run/runit/runsvdir/current', 'log: ...']),
      '/etc/runit/runsvdir/default/': '',
    },
    links: { '/run/runit/runsvdir/current': '/etc/runit/runsvdir/default' },
  },
  s6: {
    files: { ...processFiles(1, ['s6-svscan']), '/run/service/.s6-svscan/': '' },
    links: { '/proc/1/cwd': '/run/service' },
    programs: { 's6-svscanctl': () => {} },
  },
  none: { files: processFiles(1, ['pause']) },
} satisfies Record<string, FakeHostOptions>;

export type MachineName = keyof typeof MACHINES;

export const service = kubeletService({ program: '/usr/bin/kubelet', environment: { HTTP_PROXY: 'http://proxy' } });

export async function machine(name: MachineName, more: FakeHostOptions = {}) {
  const base: FakeHostOptions = MACHINES[name];
  const host = fakeHost({
    files: { '/usr/bin/kubelet': '', ...base.files, ...more.files },
    links: { ...base.links, ...more.links },
    programs: { ...base.programs, ...more.programs },
  });
  return {
    host,
    init: await openInitSystem(host),
    installed: installedFiles(host.files, await openJournal(host.files)),
  };
}
