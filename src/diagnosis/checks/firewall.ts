// Asks firewalld and ufw what they let through.
import { listProcesses } from '../../host/process-table.ts';
import { cidrContains, parseSubnets, splitSubnets } from '../../model/addresses.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { ClusterCheckContext } from './context.ts';
import { nodeAddress } from './no-proxy.ts';
import { outwardPorts } from './ports.ts';

const OTHER_PORTS = advice('Also open the ports of the CNI add-on, and 30000-32767 if you use NodePort Services.');
/** firewalld's default services, which are not worth a call each. */
const UNRELATED_SERVICES = ['ssh', 'dhcpv6-client', 'cockpit', 'mdns', 'samba-client'];

/** Takes `80`, `80/tcp`, `80-90/tcp` and `80,443,8000:9000/tcp`. */
function holdsPort(rule: string, port: number): boolean {
  const [list = '', protocol = 'tcp'] = rule.split('/');
  const ranges = list.split(',').map((range) => range.split(/[-:]/).map(Number));
  return protocol === 'tcp' && ranges.some(([first = NaN, last = first]) => first <= port && port <= last);
}

/** A single node works behind a firewall, so a closed port is an error only for a node that joins others. */
function blocked(
  context: ClusterCheckContext,
  firewall: 'firewalld' | 'ufw',
  { closed, isCertain, lines }: { closed: number[]; isCertain: boolean; lines: string[] },
  remedies: Remedy[],
): Finding {
  const verb = isCertain ? 'blocks' : 'may block';
  const what = closed.length > 0 ? `port ${closed.join(', ')}, which other nodes must reach here` : "pods' traffic";
  const finding =
    isCertain && closed.length > 0 && context.command === 'join' && !context.finished ? errorFinding : warningFinding;
  const evidence = lines.length > 0 ? [{ source: firewall, lines }] : [];
  return finding(`${firewall}-active`, `${firewall} ${verb} ${what}.`, {
    evidence,
    remedies: [...remedies, OTHER_PORTS],
  });
}

/** The values of a `name: a b` line in firewall-cmd's output. */
function valuesOf(text: string | undefined, name: string): string[] {
  return new RegExp(`^\\s+${name}:(.*)`, 'm').exec(text ?? '')?.[1]?.match(/\S+/g) ?? [];
}

/** The zone that other nodes' packets enter: by their network, or else by interface. Undefined is the default zone. */
async function zoneOfPeers(context: ClusterCheckContext, zones: string[]): Promise<string | undefined> {
  const { host } = context;
  const own = (await nodeAddress(host, context)) ?? '';
  const link = host.network.addresses().find(({ address }) => address === own)?.interface ?? '';
  const zone =
    zones.find((text) => parseSubnets(valuesOf(text, 'sources').join()).some((range) => cidrContains(range, own))) ??
    zones.find((text) => valuesOf(text, 'interfaces').includes(link));
  return zone?.split(/\s/)[0];
}

export async function checkFirewalld(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster } = context;
  if (!(await listProcesses(host.files)).some(({ name }) => name === 'firewalld')) return [];
  const ask = async (...options: string[]): Promise<string | undefined> => {
    const { status, stdout } = await host.processes.query(['firewall-cmd', ...options], {
      environment: { LC_ALL: 'C' },
    });
    return status === 0 ? stdout : undefined;
  };
  const openIn = async (text: string | undefined, list: string): Promise<string[]> => {
    const services = valuesOf(text, list).filter((name) => !UNRELATED_SERVICES.includes(name));
    const more = services.map(async (name) => openIn(await ask(`--info-service=${name}`), 'includes'));
    return [...valuesOf(text, 'ports'), ...(await Promise.all(more)).flat()];
  };
  const zones = (await ask('--get-active-zones'))?.split(/^(?=\S)/m) ?? [];
  const zone = await zoneOfPeers(context, zones);
  const inZone = zone ? [`--zone=${zone}`] : [];
  const settings = await ask(...inZone, '--list-all');
  if (valuesOf(settings, 'target').includes('ACCEPT')) return [];
  const open = await openIn(settings, 'services');
  const closed = (await outwardPorts(context)).filter((port) => !open.some((rule) => holdsPort(rule, port)));
  if (closed.length === 0) return [];

  const sources = zones.flatMap((text) => valuesOf(text, 'sources'));
  const { podSubnet, serviceSubnet } = cluster.cluster.networking;
  const ofCluster = [...splitSubnets(podSubnet), ...splitSubnets(serviceSubnet)];
  // A rich rule, or a zone for some sources, may admit the other nodes.
  const isCertain = !!settings && !/^\s+rule /m.test(settings) && sources.every((source) => ofCluster.includes(source));
  const trust = splitSubnets(podSubnet).flatMap((range) => (sources.includes(range) ? [] : `--add-source=${range}`));
  const permanently = ['firewall-cmd', '--permanent'];
  const lines = settings?.match(/^\S.*|(?<=^\s+)(services|ports):.*/gm) ?? [];
  return [
    blocked(context, 'firewalld', { closed, isCertain, lines }, [
      command('Open them:', ...permanently, ...inZone, ...closed.map((port) => `--add-port=${port}/tcp`)),
      ...(trust.length > 0 ? [command("Admit pods' traffic:", ...permanently, '--zone=trusted', ...trust)] : []),
      command('Apply that:', 'firewall-cmd', '--reload'),
    ]),
  ];
}

export async function checkUfw(context: ClusterCheckContext): Promise<Finding[]> {
  const { host, cluster } = context;
  if (!/^ENABLED=["']?yes/m.test((await host.files.tryRead('/etc/ufw/ufw.conf')) ?? '')) return [];
  const { stdout } = await host.processes.query(['ufw', 'status', 'verbose'], { environment: { LC_ALL: 'C' } });
  const policy = /^Default: .*/m.exec(stdout)?.[0];
  if (!policy) return [];
  // A rule's first column is an optional address, then ports or "Anywhere". It counts whatever its source is.
  const allowed = [...stdout.matchAll(/^(.+?) +(?:ALLOW|LIMIT) IN /gm)].map(
    ([, to = '']) => to.match(/[^\s()]+/g) ?? [],
  );
  const opens = (to: string[], port: number): boolean =>
    to.some((word) => holdsPort(word, port)) || !to.some((word) => /^[\d,:]+(\/[a-z]+)?$/.test(word));
  const ports = policy.includes('allow (incoming)') ? [] : await outwardPorts(context);
  const closed = ports.filter((port) => !allowed.some((to) => opens(to, port)));
  // Where ufw drops routed traffic, some add-ons put their own rules before its.
  const dropsRouted = !policy.includes('allow (routed)') && !stdout.includes('ALLOW FWD');
  const pods = dropsRouted ? splitSubnets(cluster.cluster.networking.podSubnet) : [];
  if (closed.length + pods.length === 0) return [];
  return [
    blocked(context, 'ufw', { closed, isCertain: closed.length > 0, lines: [policy] }, [
      ...(closed.length > 0 ? [command('Open them:', 'ufw', 'allow', `${closed.join(',')}/tcp`)] : []),
      ...pods.flatMap((range) =>
        ['from', 'to'].map((side) => command(`Route traffic ${side} pods:`, 'ufw', 'route', 'allow', side, range)),
      ),
    ]),
  ];
}
