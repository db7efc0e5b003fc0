import type { Files } from '../../host/files.ts';
import type { HostSetting } from '../../model/service.ts';
import { isContainer } from './container.ts';
import type { ClusterCheckContext } from './context.ts';
import { familiesInUse, KUBELET_SYSCTLS, sysctlPath } from './kernel-settings.ts';
import { kubeletSwitch, type KubeletSources } from './kubelet-settings.ts';
import { activeSwap } from './resources.ts';

type Sources = KubeletSources & Pick<ClusterCheckContext, 'localAPIEndpoint'>;

/** Those of these values that the kernel has now. */
async function present(files: Files, values: [key: string, value: string][]): Promise<HostSetting[]> {
  const found = values.map(async ([key, value]): Promise<HostSetting[]> =>
    (await files.read(sysctlPath(key)))?.trim() === value ? [{ kind: 'persist-sysctl', key, value }] : [],
  );
  return (await Promise.all(found)).flat();
}

/** `accept_ra` comes first, or forwarding would drop the routes from router advertisements. */
async function ipv6Forwarding(files: Files): Promise<HostSetting[]> {
  const forwarding = await present(files, [['net.ipv6.conf.all.forwarding', '1']]);
  if (forwarding.length === 0) return [];
  const names = await files.list('/proc/sys/net/ipv6/conf');
  const values = names.map((name): [string, string] => [`net/ipv6/conf/${name}/accept_ra`, '2']);
  return [...(await present(files, values)), ...forwarding];
}

/** As after a plain `swapoff -a`. */
async function swapReturnsAtBoot({ host }: Sources): Promise<boolean> {
  const { files } = host;
  if ((await activeSwap(host)).length > 0) return false;
  if ((await files.readLink('/etc/systemd/system/swap.target')) === '/dev/null') return false;
  const entries = ((await files.read('/etc/fstab')) ?? '').matchAll(/^[ \t]*([^#\s]\S*)[ \t]+\S+[ \t]+swap\b(.*)/gm);
  for (const [, device = '', options = ''] of entries) {
    if (!options.includes('noauto') && (!device.startsWith('/') || (await files.exists(device)))) return true;
  }
  return false;
}

/** The kernel settings that this node needs and has now, in the order in which to apply them after a reboot. */
export async function settingsToKeep(context: Sources): Promise<HostSetting[]> {
  const { host } = context;
  const { files } = host;
  const families = familiesInUse(context);
  const bridge = await present(
    files,
    families.map((family) => [`net.bridge.bridge-nf-call-ip${family === 6 ? 6 : ''}tables`, '1']),
  );
  const network = [
    ...bridge,
    ...(families.includes(4) ? await present(files, [['net.ipv4.ip_forward', '1']]) : []),
    ...(families.includes(6) ? await ipv6Forwarding(files) : []),
  ];
  // Modules, swap and the other sysctls belong to a container's host.
  if (await isContainer(host)) return network;
  const isProtected = await kubeletSwitch(context, 'protectKernelDefaults', 'protect-kernel-defaults');
  const needsNoSwap = (await kubeletSwitch(context, 'failSwapOn', 'fail-swap-on')) !== false;
  return [
    ...(bridge.length > 0 ? [{ kind: 'load-module', module: 'br_netfilter' } as const] : []),
    ...network,
    ...(isProtected ? await present(files, Object.entries(KUBELET_SYSCTLS)) : []),
    ...(needsNoSwap && (await swapReturnsAtBoot(context)) ? [{ kind: 'disable-swap' } as const] : []),
  ];
}
