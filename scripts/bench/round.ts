// One tool's turn at `init` and `join`, on fresh hosts that have their images or have to pull them.
import { randomBytes } from 'node:crypto';
import {
  configPath,
  kubeadmLeniency,
  printedJoinArguments,
  writeClusterConfig,
  type Tool,
} from '../../test/lab/cluster.ts';
import type { Registry } from '../../test/lab/gateway.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { succeeded, type Result } from '../../test/lab/running.ts';
import { controlPlaneByHand, initByHand, workerByHand } from './by-hand.ts';
import type { MeasureName, Sample } from './measures.ts';
import { startObserver, type Observe } from './observe.ts';
import { thenDestroy } from './then-destroy.ts';

const BYTES_PER_SECOND = 10e6;
const CERTIFICATE_KEY = randomBytes(32).toString('hex');

export const coldMeasures: MeasureName[] = ['cold-init', 'cold-worker-join'];
export const warmMeasures: MeasureName[] = [
  'init',
  'init-returns',
  'dns',
  'memory',
  'rerun',
  'worker-join',
  'worker-floor',
  'control-plane-join',
  'control-plane-floor',
];

export interface RoundOptions {
  tool: Tool;
  wanted: Set<MeasureName>;
  hostOptions: HostOptions;
}

export interface Round extends RoundOptions {
  cp: Host;
  registry?: Registry;
  observe: Observe;
  freshHost(this: void, name: string, number?: number): Promise<Host>;
}

async function run({ tool }: Round, host: Host, args: string[]): Promise<Result> {
  const measured = ['busybox', 'time', '-f', '%M', '-o', '/run/peak', tool];
  return succeeded(await host.run([...measured, ...args, ...(tool === 'kubeadm' ? kubeadmLeniency : ['--timings'])]));
}

/** The seconds from the command's start until `seen`, which gets its result, gives a time. */
async function time(
  round: Round,
  host: Host,
  args: string[],
  seen: (result: Promise<Result>) => Promise<number>,
): Promise<{ seconds: number; result: Result }> {
  const from = performance.now();
  const running = run(round, host, args);
  const [result, to] = await Promise.all([running, seen(running)]);
  return { seconds: (to - from) / 1000, result };
}

async function inLab(options: RoundOptions, isCold: boolean, work: (round: Round) => Promise<Sample>): Promise<Sample> {
  const lab = await Lab.create();
  const registry = isCold ? await lab.gateway.slowRegistry(BYTES_PER_SECOND) : undefined;
  // Both tools find the kubelet's service as a distribution's package leaves it.
  const freshHost = async (name: string, number?: number): Promise<Host> => {
    const host = await lab.host(name, { ...options.hostOptions, registry, images: !isCold, number });
    await host.packageKubelet();
    // The tool is in the page cache, as after its installation, and no earlier host's writes are left to flush.
    await host.must(`${options.tool} version; sync`);
    return host;
  };
  const cp = await freshHost('cp');
  const { observe, stop } = await startObserver(cp, registry && `${registry.address}/busybox:1`);
  return thenDestroy(lab, () => work({ ...options, cp, registry, observe, freshHost }).finally(stop));
}

/** The cluster is idle, and a pod is waiting for the host. */
async function hostToJoin(round: Round, name: string, pod: 'podWaits' | 'clientWaits'): Promise<Host> {
  const host = await round.freshHost(name);
  await round.observe(pod, host);
  await round.observe('settled', round.cp);
  return host;
}

/** Writes the configuration, and gives the arguments of `init`. */
async function configure({ cp, registry }: Round): Promise<string[]> {
  const cluster = { controlPlaneEndpoint: `${cp.address}:6443`, imageRepository: registry?.address };
  await writeClusterConfig(cp, { cluster, init: { certificateKey: CERTIFICATE_KEY } });
  return ['init', '--config', configPath, '--upload-certs'];
}

export function runInitByHand(options: RoundOptions): Promise<Sample> {
  return inLab(options, false, async (round) => {
    await configure(round);
    return { 'init-floor': await initByHand(round) };
  });
}

export function runColdRound(options: RoundOptions): Promise<Sample> {
  return inLab(options, true, async (round) => {
    const { cp, observe, wanted } = round;
    const init = await time(round, cp, await configure(round), (returned) =>
      returned.then(() => observe('podRuns', cp)),
    );
    if (!wanted.has('cold-worker-join')) return { 'cold-init': init.seconds };

    const worker = await hostToJoin(round, 'worker', 'clientWaits');
    const join = ['join', ...printedJoinArguments(init.result.stdout)];
    const { seconds } = await time(round, worker, join, () => observe('serviceIsReached', worker));
    return { 'cold-init': init.seconds, 'cold-worker-join': seconds };
  });
}

export function runWarmRound(options: RoundOptions): Promise<Sample> {
  return inLab(options, false, async (round) => {
    const { cp, observe, tool, wanted } = round;
    const init = await configure(round);
    const sample: Sample = {};

    const from = performance.now();
    const { seconds, result } = await time(round, cp, init, async (returned) => {
      await returned;
      const [pod, dns] = await Promise.all([observe('podRuns', cp), wanted.has('dns') && observe('dnsAnswers', cp)]);
      if (dns) sample.dns = (dns - from) / 1000;
      return pod;
    });
    sample.init = seconds;
    sample['init-returns'] = result.ms / 1000;
    sample.memory = (Number(await cp.read('/run/peak')) * 1024) / 1e6;

    const join = ['join', ...printedJoinArguments(result.stdout)];
    const wantsWorker = wanted.has('worker-join') || wanted.has('worker-floor');
    const worker = wantsWorker ? await hostToJoin(round, 'worker', 'podWaits') : undefined;
    if (worker)
      sample['worker-join'] = (await time(round, worker, join, () => observe('waitingPodRuns', worker))).seconds;
    const wantsSecond = wanted.has('control-plane-join') || wanted.has('control-plane-floor');
    const host = wantsSecond ? await hostToJoin(round, 'cp2', 'podWaits') : undefined;
    if (host) {
      const args = [...join, '--control-plane', '--certificate-key', CERTIFICATE_KEY];
      const both = (returned: Promise<Result>): Promise<number> =>
        Promise.all([returned, observe('waitingPodRuns', host)]).then(() => performance.now());
      sample['control-plane-join'] = (await time(round, host, args, both)).seconds;
      await observe('votesAndServes', host);
    }
    // The rest comes last, so that both tools are measured on the same cluster.
    if (tool === 'kubeadm') return sample;
    if (host && wanted.has('control-plane-floor'))
      sample['control-plane-floor'] = await controlPlaneByHand(round, host);
    if (worker && wanted.has('worker-floor')) sample['worker-floor'] = await workerByHand(round, worker);
    if (wanted.has('rerun')) {
      await observe('settled', cp);
      sample.rerun = (await run(round, cp, init)).ms / 1000;
    }
    return sample;
  });
}
