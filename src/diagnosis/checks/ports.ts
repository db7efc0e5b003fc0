import { argumentsOf } from '../../host/process-table.ts';
import { canonicalAddress, familyOf, scopeOf } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { Argument, Component } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { targetOf } from '../../model/proxy.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { kubeletSetting } from './kubelet-settings.ts';
import { socketHolder, tcpListeners, type Listener } from './sockets.ts';

const ANY = '0.0.0.0';
const LOOPBACK = '127.0.0.1';

interface Port {
  program: string;
  port: number;
  address: string;
}

function componentPort(program: string, { extraArgs }: Component, port: number, address: string): Port {
  return {
    program,
    port: Number(argumentValue(extraArgs, 'secure-port') ?? port),
    address: argumentValue(extraArgs, 'bind-address') ?? address,
  };
}

function etcdPorts(extraArgs: Argument[] | undefined, advertised: string): Port[] {
  const listen = (flag: string, port: number, ...addresses: string[]): { host: string; port: number }[] => {
    const urls = argumentValue(extraArgs, flag)?.split(',');
    const targets = urls?.filter((url) => URL.canParse(url)).map((url) => targetOf(new URL(url)));
    return targets ?? addresses.map((host) => ({ host, port }));
  };
  return [
    ...listen('listen-client-urls', 2379, LOOPBACK, advertised),
    ...listen('listen-peer-urls', 2380, advertised),
    ...listen('listen-metrics-urls', 2381, LOOPBACK),
  ].map(({ host, port }) => ({ program: 'etcd', port, address: host }));
}

async function neededPorts(context: ClusterCheckContext): Promise<Port[]> {
  const setting = async (field: string, flag: string, otherwise: string): Promise<string> => {
    const { value } = await kubeletSetting(context, field, flag);
    return typeof value === 'string' || typeof value === 'number' ? String(value) : otherwise;
  };
  const [port, address] = await Promise.all([setting('port', 'port', '10250'), setting('address', 'address', ANY)]);
  const kubelet = { program: 'kubelet', port: Number(port), address };
  if (!context.localAPIEndpoint) return [kubelet];
  const { advertiseAddress, bindPort } = context.localAPIEndpoint;
  const { apiServer, controllerManager, scheduler, etcd } = context.cluster.cluster;
  return [
    componentPort('kube-apiserver', apiServer, bindPort, ANY),
    componentPort('kube-controller-manager', controllerManager, 10257, LOOPBACK),
    componentPort('kube-scheduler', scheduler, 10259, LOOPBACK),
    ...(etcd.local ? etcdPorts(etcd.local.extraArgs, advertiseAddress) : []),
    kubelet,
  ];
}

function collides(listener: Listener, { port, address }: Port): boolean {
  const isAny = (one: string): boolean => !familyOf(one) || scopeOf(one) === 'unspecified';
  if (listener.port !== port) return false;
  return isAny(listener.address) || isAny(address) || canonicalAddress(address) === listener.address;
}

/** Reads the kernel's socket table, because binding could disturb a component that is starting. */
export async function checkPorts(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, init, resuming } = context;
  const [needed, listeners] = await Promise.all([neededPorts(context), tcpListeners(host.files)]);
  const findings = needed.map(async (need) => {
    const { program, port } = need;
    const inodes = listeners.filter((listener) => collides(listener, need)).map(({ inode }) => inode);
    if (inodes.length === 0) return [];
    const holder = await socketHolder(host.files, inodes, program);
    const hasSameName = holder?.name === program.slice(0, 15);
    // A holder that cannot be found has just exited, or is hidden from this user.
    if (resuming && (hasSameName || !holder)) return [];
    // A package may have started the kubelet's service, which nodeboot restarts anyway.
    if (hasSameName && program === 'kubelet' && (await init.state('kubelet')).pid === holder.pid) return [];

    const by = holder ? `${holder.name} (process ${holder.pid})` : 'a process that is not visible from here';
    const commandLine = holder ? (await argumentsOf(host.files, holder.pid)).join(' ').slice(0, 200) : '';
    const orMove = program === 'kube-apiserver' ? ', or choose another port with --apiserver-bind-port' : '';
    const remedy =
      hasSameName && program !== 'etcd'
        ? command('If it is left over from an earlier cluster, reset this node.', 'nodeboot', 'reset')
        : advice(`Stop that program${orMove}.`);
    return errorFinding('port-in-use', `Port ${port} is in use by ${by}, and ${program} needs it.`, {
      evidence: commandLine ? [{ source: `/proc/${holder?.pid}/cmdline`, lines: [commandLine] }] : [],
      remedies: [remedy],
      check: `Port-${port}`,
    });
  });
  return (await Promise.all(findings)).flat();
}

/** The ports that other nodes connect to. */
export async function outwardPorts(context: ClusterCheckContext): Promise<number[]> {
  const outward = (await neededPorts(context)).filter(
    ({ address }) => !familyOf(address) || scopeOf(address) !== 'loopback',
  );
  return [...new Set(outward.filter(({ address }) => address !== 'localhost').map(({ port }) => port))];
}
