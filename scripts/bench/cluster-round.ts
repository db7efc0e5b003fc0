// Three control planes and two workers behind a virtual address, driven over SSH from another host.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { API_URL, deployWeb, holdersAmong, NODE_PORT, startProbing } from '../../test/lab/availability.ts';
import {
  configPath,
  kubeadmLeniency,
  printedJoinArguments,
  writeClusterConfig,
  type Tool,
} from '../../test/lab/cluster.ts';
import { release } from '../../test/lab/disks.ts';
import { eventually } from '../../test/lab/eventually.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { defaultKubernetes } from '../../test/lab/programs.ts';
import { succeeded } from '../../test/lab/running.ts';
import { Operator, virtualAddress } from '../../test/lab/ssh.ts';
import type { MeasureName, Sample } from './measures.ts';
import { thenDestroy } from './then-destroy.ts';

export const clusterMeasures: MeasureName[] = ['cluster', 'cluster-rerun', 'failover'];
export const clusterUpgradeMeasures: MeasureName[] = ['cluster-upgrade', 'api-gap', 'service-gap'];

const NAMES = ['cp1', 'cp2', 'cp3', 'w1', 'w2'];
const OLD = '1.33.4';
const SETTLE_MS = 20_000;

async function withHosts(
  optionsOf: (name: string) => HostOptions,
  use: (operator: Operator, hosts: [Host, ...Host[]]) => Promise<Sample>,
): Promise<Sample> {
  const lab = await Lab.create();
  return thenDestroy(lab, async () => {
    const operator = await Operator.create(lab);
    const booting = NAMES.map((name, index) => operator.host(name, { ...optionsOf(name), number: 11 + index }));
    return use(operator, (await Promise.all(booting)) as [Host, ...Host[]]);
  });
}

/** The first control plane, then the others one at a time, then the workers together. The address is there already. */
async function withKubeadm({ machine }: Operator, hosts: [Host, ...Host[]], certificateKey: string): Promise<void> {
  const kubeadm = (host: Host, args: string[]): Promise<string> =>
    machine.must(['ssh', `root@${host.address}`, 'kubeadm', ...args, ...kubeadmLeniency]);
  const join = [
    'join',
    ...printedJoinArguments(await kubeadm(hosts[0], ['init', '--config', configPath, '--upload-certs'])),
  ];
  for (const host of hosts.slice(1, 3))
    await kubeadm(host, [...join, '--control-plane', '--certificate-key', certificateKey]);
  await Promise.all(hosts.slice(3).map((host) => kubeadm(host, join)));
}

async function untilServing({ machine }: Operator, hosts: [Host, ...Host[]]): Promise<void> {
  const ready = hosts.slice(0, 3).map(({ address }) => `curl -fsk https://${address}:6443/readyz`);
  await eventually(() => machine.must(ready.join(' && ')), { intervalMs: 200 });
  await hosts[0].kubectl('wait', '--for=condition=Ready', '--timeout=3m', ...NAMES.map((name) => `node/${name}`));
}

async function measureFailover({ machine }: Operator, hosts: Host[]): Promise<number> {
  const [holder] = await holdersAmong(hosts);
  const stop = await startProbing(machine, [API_URL]);
  await holder?.powerOff();
  await sleep(SETTLE_MS);
  return Math.max(...(await stop())) / 1000;
}

export function runClusterRound(tool: Tool, wanted: Set<MeasureName>): Promise<Sample> {
  return withHosts(
    () => ({}),
    async (operator, hosts) => {
      const certificateKey = randomBytes(32).toString('hex');
      for (const host of hosts) await host.packageKubelet();
      await operator.writeFile({ hosts });
      if (tool === 'kubeadm') {
        await writeClusterConfig(hosts[0], {
          cluster: { controlPlaneEndpoint: `${virtualAddress}:6443` },
          init: { certificateKey },
        });
        await hosts[0].must(`ip address add ${virtualAddress}/32 dev eth0`);
      }
      const apply = async (): Promise<number> => succeeded(await operator.cluster('apply', '--yes')).ms / 1000;
      const started = performance.now();
      await (tool === 'kubeadm' ? withKubeadm(operator, hosts, certificateKey) : apply());
      await untilServing(operator, hosts);
      const sample: Sample = { cluster: (performance.now() - started) / 1000 };
      if (tool === 'kubeadm' || !(wanted.has('cluster-rerun') || wanted.has('failover'))) return sample;
      await sleep(SETTLE_MS);
      return { ...sample, 'cluster-rerun': await apply(), failover: await measureFailover(operator, hosts) };
    },
  );
}

/** Under three inits, with kubelets that the file's command replaces. */
export async function runClusterUpgradeRound(): Promise<Sample> {
  const { programs, images } = await release();
  const inits: Record<string, HostOptions['init']> = { cp2: 'openrc', cp3: 'runit', w2: 'openrc' };
  return withHosts(
    (name) => ({ init: inits[name], kubernetes: OLD, moreImages: [images] }),
    async (operator, hosts) => {
      const apply = async (version: string): Promise<number> => {
        const fields = { upgradeKubelet: `ln -sf ${programs}/kubelet /usr/bin/kubelet` };
        await operator.writeFile({ hosts, fields, cluster: { kubernetesVersion: `v${version}` } });
        return succeeded(await operator.cluster('apply', '--yes')).ms / 1000;
      };
      await apply(OLD);
      await deployWeb(hosts[0], 2);
      const stop = await startProbing(operator.machine, [API_URL, `http://${hosts[0].address}:${NODE_PORT}/`]);
      const seconds = await apply(defaultKubernetes);
      const [api = NaN, service = NaN] = await stop();
      return { 'cluster-upgrade': seconds, 'api-gap': api / 1000, 'service-gap': service / 1000 };
    },
  );
}
