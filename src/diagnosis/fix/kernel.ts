import { SWAP_SPARE_BYTES } from '../../../templates/services/prepare.ts';
import type { HostSetting } from '../../model/service.ts';
import { isOuterHostSysctl, sysctlPath } from '../checks/kernel-settings.ts';
import { describeBytes } from '../../model/quantity.ts';
import { activeSwap, readMeminfo } from '../checks/resources.ts';
import { Declined, editFile, listChange, type FixContext } from './context.ts';

const FSTAB = '/etc/fstab';

type Setting<Kind> = Extract<HostSetting, { kind: Kind }>;

// Each setting is persisted before it is applied. If the run is killed in between, the next one finds the problem
// again. The other order would leave a host that works only until it reboots.

export async function loadModule(context: FixContext, setting: Setting<'load-module'>): Promise<void> {
  const { processes } = context.host;
  // Unlike a dry run, showing the dependencies works with BusyBox too.
  const { status, stderr } = await processes.query(['modprobe', '-D', setting.module]);
  if (status !== 0) throw new Declined(status === 127 ? 'this host has no modprobe' : stderr.trim());
  await context.init.persist(setting, context.installed);
  await processes.change(['modprobe', setting.module]);
  listChange(context, `load the module ${setting.module}, now and at every boot`);
}

export async function setSysctl(context: FixContext, setting: Setting<'persist-sysctl'>): Promise<void> {
  if (await isOuterHostSysctl(context, setting.key)) throw new Declined("it belongs to this container's host");
  await context.init.persist(setting, context.installed);
  await context.host.files.setKernelValue(sysctlPath(setting.key), setting.value);
  listChange(context, `set ${setting.key} to ${setting.value}, now and at every boot`);
}

export async function shareMounts(context: FixContext): Promise<void> {
  await context.init.persist({ kind: 'share-mounts' }, context.installed);
  await context.host.processes.change(['mount', '--make-rshared', '/']);
  listChange(context, 'make all mounts shared, now and at every boot');
}

export async function disableSwap(context: FixContext): Promise<void> {
  const { host } = context;
  const areas = await activeSwap(host);
  const used = areas.reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  const available = (await readMeminfo(host, 'MemAvailable')) ?? 0;
  if (used !== 0 && !(used + SWAP_SPARE_BYTES <= available)) {
    throw new Declined(`${describeBytes(used)} is in use, and only ${describeBytes(available)} of memory is free`);
  }
  const fstab = await host.files.read(FSTAB);
  const edited = fstab?.replace(/^[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap\b.*$/gm, '# Turned off by nodeboot --fix: $&');
  if (edited !== undefined && edited !== fstab) await editFile(context, FSTAB, edited);
  await context.init.persist({ kind: 'disable-swap' }, context.installed);
  // Paging everything back in takes a while on a slow disk.
  await host.processes.change(['swapoff', '-a'], { timeoutMs: 600_000 });
  listChange(context, `turn off swap (${areas.map(({ name }) => name).join(', ')}), now and at every boot`);
}
