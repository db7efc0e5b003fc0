import type { Files } from '../../host/files.ts';
import { mountHolding } from '../../host/mounts.ts';
import { familyOf, parseCidr, splitSubnets, type Family } from '../../model/addresses.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { KUBELET_DIR } from '../../model/paths.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { kubeletGate, kubeletSwitch } from './kubelet-settings.ts';

/** The kubelet sets these as it starts, and exits if it cannot. */
export const KUBELET_SYSCTLS = {
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.keys.root_maxbytes': '25000000',
};

/** As in sysctl(8), a key is written with dots or slashes. */
export function sysctlPath(key: string): string {
  return `/proc/sys/${key.includes('/') ? key : key.replaceAll('.', '/')}`;
}

/** Only `net.*` is a container's own. */
export async function isOuterHostSysctl({ inContainer }: CheckContext, key: string): Promise<boolean> {
  return !sysctlPath(key).startsWith('/proc/sys/net/') && inContainer();
}

async function readSysctl({ host }: CheckContext, key: string): Promise<string | undefined> {
  return (await host.files.read(sysctlPath(key)))?.trim();
}

async function isReadOnly({ host }: CheckContext, key: string): Promise<boolean> {
  return host.machine.uid === 0 && !(await host.files.writable(sysctlPath(key)));
}

/** Only `net.*` belongs to a container; the rest is its host's, even when writable. */
async function setting(context: CheckContext, key: string, value: string): Promise<Remedy> {
  const belongsToHost = await isOuterHostSysctl(context, key);
  if (!belongsToHost && !(await isReadOnly(context, key))) return { kind: 'persist-sysctl', key, value };
  return advice(`Set ${key}=${value} on this container's host.`);
}

export function familiesInUse({
  cluster,
  localAPIEndpoint,
}: Pick<ClusterCheckContext, 'cluster' | 'localAPIEndpoint'>): Family[] {
  const { podSubnet, serviceSubnet } = cluster.cluster.networking;
  const subnets = [...splitSubnets(podSubnet), ...splitSubnets(serviceSubnet)];
  const used = [familyOf(localAPIEndpoint?.advertiseAddress ?? ''), ...subnets.map((each) => parseCidr(each)?.family)];
  return ([4, 6] as const).filter((family) => used.includes(family));
}

/** The kernel's RTF_ADDRCONF. */
const FROM_ADVERTISEMENT = 0x40000;

/**
 * The `accept_ra` sysctls of the interfaces on which the kernel has learnt a route from a router. Turning forwarding on
 * drops those routes immediately and permanently, unless each is 2. Undefined where that cannot be read.
 */
async function acceptRaKeys(files: Files): Promise<string[] | undefined> {
  const routes = await files.read('/proc/net/ipv6_route').catch(() => null);
  if (routes === null) return undefined;
  const interfaces = (routes ?? '').split('\n').flatMap((line) => {
    const [flags = '', name] = line.trim().split(/\s+/).slice(8);
    return name && parseInt(flags, 16) & FROM_ADVERTISEMENT ? name : [];
  });
  // With slashes, a VLAN's name keeps its dot, and the files that persist these sort before that of forwarding.
  const keys = [...new Set(interfaces)].map((name) => `net/ipv6/conf/${name}/accept_ra`);
  const values = await Promise.all(keys.map((key) => files.tryRead(`/proc/sys/${key}`)));
  // At 0, a network manager handles the advertisements instead of the kernel, so leave it.
  return values.includes(undefined) ? undefined : keys.filter((_key, index) => values[index]?.trim() !== '0');
}

/** In this order, and all or nothing: forwarding alone would drop the routes from router advertisements. */
async function ipv6Forwarding(context: CheckContext): Promise<Remedy[]> {
  // Writing `all` sets `default` and every interface that exists. kubeadm reads `default`, and names the check after it.
  const forwarding = 'net.ipv6.conf.all.forwarding';
  const keys = await acceptRaKeys(context.host.files);
  const first = keys && (await Promise.all(keys.map((key) => setting(context, key, '2'))));
  if (first?.every(({ kind }) => kind === 'persist-sysctl')) return [...first, await setting(context, forwarding, '1')];
  const fix = `Set accept_ra=2 on each interface that gets routes from router advertisements, or it loses them. Only then set ${forwarding}=1.`;
  return [advice(fix)];
}

export async function checkForwarding(context: ClusterCheckContext): Promise<Finding[]> {
  const findings = familiesInUse(context).map(async (family) => {
    const key = family === 4 ? 'net.ipv4.ip_forward' : 'net.ipv6.conf.default.forwarding';
    if ((await readSysctl(context, key)) !== '0') return [];
    const cause = `IPv${family} forwarding is off (${key} is 0), so traffic would not reach pods.`;
    return errorFinding('forwarding-off', cause, {
      remedies: family === 4 ? [await setting(context, key, '1')] : await ipv6Forwarding(context),
      check: `FileContent-${sysctlPath(key).replaceAll('/', '-')}`,
    });
  });
  return (await Promise.all(findings)).flat();
}

/** A warning, since only network add-ons that use a bridge need it. */
export async function checkBridgeNetfilter(context: ClusterCheckContext): Promise<Finding[]> {
  const keys = familiesInUse(context).map((family) => `net.bridge.bridge-nf-call-ip${family === 6 ? 6 : ''}tables`);
  const values = await Promise.all(keys.map((key) => readSysctl(context, key)));
  const effect = 'so Services will not work between pods on one bridge, as with flannel';
  if (values.includes(undefined)) {
    if (!(await context.host.files.exists('/proc/sys/net'))) return [];
    const remedies: Remedy[] = (await context.inContainer())
      ? [advice("Load br_netfilter on this container's host.")]
      : [
          { kind: 'load-module', module: 'br_netfilter' },
          ...keys.map((key): Remedy => ({ kind: 'persist-sysctl', key, value: '1' })),
        ];
    return [warningFinding('bridge-netfilter-off', `The module br_netfilter is not loaded, ${effect}.`, { remedies })];
  }
  const off = keys.filter((_key, index) => values[index] === '0');
  if (off.length === 0) return [];
  const remedies = await Promise.all(off.map((key) => setting(context, key, '1')));
  return [warningFinding('bridge-netfilter-off', `${off.join(' and ')} is 0, ${effect}.`, { remedies })];
}

export async function checkKubeletSysctls(context: ClusterCheckContext): Promise<Finding[]> {
  const read = Object.entries(KUBELET_SYSCTLS).map(async ([key, wanted]) => {
    const value = await readSysctl(context, key);
    return value === undefined || value === wanted ? [] : { key, wanted, readOnly: await isReadOnly(context, key) };
  });
  const differing = (await Promise.all(read)).flat();
  if (differing.length === 0) return [];
  const protect = await kubeletSwitch(context, 'protectKernelDefaults', 'protect-kernel-defaults');
  const stuck = differing.filter(({ readOnly }) => protect === true || readOnly);
  if (stuck.length === 0 || (!protect && (await kubeletGate(context, 'KubeletInUserNamespace')))) return [];
  const why = protect ? 'protectKernelDefaults prevents it from setting them' : 'they are read-only here';
  const cause = `The kubelet exits without ${stuck.map(({ key, wanted }) => `${key}=${wanted}`).join(', ')}, and ${why}.`;
  const remedies = await Promise.all(stuck.map(({ key, wanted }) => setting(context, key, wanted)));
  return [errorFinding('kubelet-sysctls', cause, { remedies })];
}

/** Only init knows kube-proxy's configuration. */
export async function checkConntrackLimit(context: ClusterCheckContext): Promise<Finding[]> {
  const { cluster, command, host } = context;
  if (command !== 'init' || cluster.cluster.proxy.disabled) return [];
  const key = 'net.netfilter.nf_conntrack_max';
  const perCore = Number(dig(cluster.proxy, 'conntrack', 'maxPerCore') ?? 32_768);
  const wanted = Math.max(perCore * host.machine.cpus, Number(dig(cluster.proxy, 'conntrack', 'min') ?? 131_072));
  const value = await readSysctl(context, key);
  const differs = perCore > 0 && value !== undefined && Number(value) !== wanted;
  if (!differs || !(await isReadOnly(context, key))) return [];
  const cause = `kube-proxy will exit: it sets ${key} to ${wanted}, which is read-only here.`;
  const remedies = [advice('Set conntrack.maxPerCore: 0 in the KubeProxyConfiguration.')];
  return [warningFinding('conntrack-limit-read-only', cause, { remedies })];
}

export async function checkMountPropagation(context: CheckContext): Promise<Finding[]> {
  const mounts = await context.mounts();
  const holders = ['/', '/sys', '/run', KUBELET_DIR].flatMap((path) => mountHolding(mounts, path) ?? []);
  const points = [...new Set(holders.filter(({ shared }) => !shared).map(({ point }) => point))];
  if (points.length === 0) return [];
  const cause = `Not a shared mount: ${points.join(', ')}. Pods that propagate mounts, as storage drivers and Cilium do, need that.`;
  return [warningFinding('mounts-not-shared', cause, { remedies: [{ kind: 'share-mounts' }] })];
}
