// One tool's turn: a fresh cluster that yields every measure but the upgrade's.
import { randomBytes } from 'node:crypto';
import {
  configPath,
  kubeadmLeniency,
  printedJoinArguments,
  writeClusterConfig,
  type Tool,
} from '../../test/lab/cluster.ts';
import type { Host, HostOptions } from '../../test/lab/host.ts';
import { Lab } from '../../test/lab/lab.ts';
import { succeeded, type Result } from '../../test/lab/running.ts';
import type { MeasureName, Sample } from './measures.ts';
import { startObserver } from './observe.ts';
import type { Condition } from './observer.ts';

export async function runRound(tool: Tool, wanted: Set<MeasureName>, hostOptions: HostOptions): Promise<Sample> {
  const lab = await Lab.create();
  const sample: Sample = {};
  const seconds = (from: number, to: number): number => (to - from) / 1000;

  // Both tools find the kubelet's service as a distribution's package leaves it.
  const freshHost = async (name: string): Promise<Host> => {
    const host = await lab.host(name, hostOptions);
    await host.packageKubelet();
    return host;
  };
  const run = async (host: Host, args: string[]): Promise<Result> => {
    const measured = ['busybox', 'time', '-f', '%M', '-o', '/run/peak', tool];
    return succeeded(await host.run([...measured, ...args, ...(tool === 'kubeadm' ? kubeadmLeniency : [])]));
  };

  const cp = await freshHost('cp');
  const { observe, stop } = await startObserver(cp);
  try {
    const certificateKey = randomBytes(32).toString('hex');
    const ha = wanted.has('control-plane-join');
    await writeClusterConfig(
      cp,
      ha ? { cluster: { controlPlaneEndpoint: `${cp.address}:6443` }, init: { certificateKey } } : {},
    );
    const init = ['init', '--config', configPath, ...(ha ? ['--upload-certs'] : [])];

    const afterReturn = async (): Promise<{ laterPod: number; dns?: number }> => {
      const [laterPod, dns] = await Promise.all([
        observe('laterPodRuns', cp),
        wanted.has('dns') ? observe('dnsAnswers', cp) : undefined,
      ]);
      return { laterPod, dns };
    };
    const started = performance.now();
    const [pod, { stdout, ms, laterPod, dns }] = await Promise.all([
      observe('podRuns', cp),
      run(cp, init).then(async (result) => ({ ...result, ...(await afterReturn()) })),
    ]);
    sample['init-returns'] = ms / 1000;
    sample['first-pod'] = seconds(started, pod);
    sample['pod-after-return'] = seconds(started, laterPod);
    if (dns) sample.dns = seconds(started, dns);
    sample.memory = (Number(await cp.read('/run/peak')) * 1024) / 1e6;

    if (wanted.has('rerun') && tool === 'nodeboot') {
      await observe('settled', cp);
      sample.rerun = (await run(cp, init)).ms / 1000;
    }

    const timeJoin = async (name: string, condition: Condition, args: string[]): Promise<number> => {
      const host = await freshHost(name);
      await observe('settled', cp);
      const from = performance.now();
      const [seen] = await Promise.all([
        observe(condition, host),
        run(host, ['join', ...printedJoinArguments(stdout), ...args]),
      ]);
      return seconds(from, seen);
    };
    if (wanted.has('worker-join')) sample['worker-join'] = await timeJoin('worker', 'nodeReady', []);
    if (ha) {
      sample['control-plane-join'] = await timeJoin('cp2', 'votesAndServes', [
        '--control-plane',
        '--certificate-key',
        certificateKey,
      ]);
    }
    return sample;
  } catch (error) {
    console.error(await lab.logs());
    throw error;
  } finally {
    stop();
    await lab.destroy();
  }
}
