import type { HostSetting } from '../../model/service.ts';
import { sysctlPath } from '../checks/kernel-settings.ts';
import { describeBytes, memoryFigure } from '../checks/resources.ts';
import { activeSwap } from '../checks/swap.ts';
import { Declined, editFile, listChange, type FixWork } from './fix.ts';

const FSTAB = '/etc/fstab';
/** What must still be free once the swap's contents are back in memory. */
const SPARE_BYTES = 128 << 20;

type Setting<Kind> = Extract<HostSetting, { kind: Kind }>;

// A setting is made to last before it is applied. A run that is killed in between then finds the fault again, where
// the other order would leave a host that is well until it reboots.

export async function loadModule(work: FixWork, setting: Setting<'load-module'>): Promise<void> {
  const { processes } = work.host;
  const { status, stderr } = await processes.query(['modprobe', '-n', setting.module]);
  if (status !== 0) throw new Declined(status === 127 ? 'this host has no modprobe' : stderr.trim());
  await work.init.persist(setting, work.installed);
  await processes.change(['modprobe', setting.module]);
  listChange(work, `load the module ${setting.module}, now and at every boot`);
}

export async function setSysctl(work: FixWork, setting: Setting<'persist-sysctl'>): Promise<void> {
  await work.init.persist(setting, work.installed);
  await work.host.files.setKernelValue(sysctlPath(setting.key), setting.value);
  listChange(work, `set ${setting.key} to ${setting.value}, now and at every boot`);
}

export async function shareMounts(work: FixWork): Promise<void> {
  await work.init.persist({ kind: 'share-mounts' }, work.installed);
  await work.host.processes.change(['mount', '--make-rshared', '/']);
  listChange(work, 'make all mounts shared, now and at every boot');
}

export async function disableSwap(work: FixWork): Promise<void> {
  const { host } = work;
  const areas = await activeSwap(host);
  const used = areas.reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  const available = (await memoryFigure(host, 'MemAvailable')) ?? 0;
  if (used !== 0 && !(used + SPARE_BYTES <= available)) {
    throw new Declined(`it holds ${describeBytes(used)}, and only ${describeBytes(available)} of memory is free`);
  }
  const fstab = await host.files.read(FSTAB);
  const edited = fstab?.replace(/^[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap\b.*$/gm, '# Turned off by nodeboot --fix: $&');
  if (edited !== undefined && edited !== fstab) await editFile(work, FSTAB, edited);
  await work.init.persist({ kind: 'disable-swap' }, work.installed);
  // Paging everything back in takes a while on a slow disk.
  await host.processes.change(['swapoff', '-a'], { timeoutMs: 600_000 });
  listChange(work, `turn off swap (${areas.map(({ name }) => name).join(', ')}), now and at every boot`);
}
