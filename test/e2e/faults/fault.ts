// Breaks a fresh host in one way, expects the cause, undoes the fault, and expects the same command to finish.
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { configPath, expectPodRuns, writeClusterConfig, type ConfigOverrides } from '../../lab/cluster.ts';
import type { Init } from '../../lab/disks.ts';
import type { Host } from '../../lab/host.ts';

export interface JoinTarget {
  apiServerEndpoint: string;
  token: string;
  caCertHashes: string[];
}

export interface Fault {
  name: string;
  what: string;
  init?: Init;
  /** Present where the host joins a healthy cluster, whose control plane is 10.77.0.11. Its fields replace the right ones. */
  join?: Partial<JoinTarget>;
  /** What is wrong in the configuration of `init`. Undoing the fault takes it out. */
  config?: ConfigOverrides;
  script?: string;
  environment?: Record<string, string>;
  undo?: string;
  /** What the cause of the error must say. */
  cause: RegExp;
  /** What its remedies must say, such as the user's line. */
  remedy: RegExp;
  /** It could resolve itself, so it is shown while waiting and ends the run only at the timeout. */
  transient?: boolean;
  /** Preflight is told to let it pass, which leaves it to the watch. */
  pastPreflight?: boolean;
}

export interface Diagnosis {
  fault: string;
  id: string;
  secondsToCause: number;
  secondsToEnd: number;
}

/** Far longer than any diagnosis takes, so that a fault that is permanent and waits this out fails its test. */
const LONG_MS = 240_000;
const SHORT = '8s';

async function configure(host: Host, fault: Fault, broken: boolean, target?: JoinTarget): Promise<void> {
  const ignorePreflightErrors = fault.pastPreflight ? ['all'] : [];
  const isShort = broken && fault.transient;
  if (target) {
    const config = {
      apiVersion: 'kubeadm.k8s.io/v1beta4',
      kind: 'JoinConfiguration',
      discovery: { bootstrapToken: { ...target, ...(broken && fault.join) } },
      nodeRegistration: { ignorePreflightErrors },
      ...(isShort && { timeouts: { discovery: SHORT } }),
    };
    return host.write(configPath, stringify(config));
  }
  const config = (broken && fault.config) || {};
  const nodeRegistration = { ignorePreflightErrors, ...(config.init?.nodeRegistration as object) };
  const timeouts = isShort ? { controlPlaneComponentHealthCheck: '45s', kubernetesAPICall: SHORT } : {};
  await writeClusterConfig(host, { ...config, init: { ...config.init, nodeRegistration, timeouts } });
}

function argvOf(fault: Fault): string[] {
  return ['nodeboot', fault.join ? 'join' : 'init', '--config', configPath, '--json'];
}

export async function expectCause(host: Host, fault: Fault, target?: JoinTarget): Promise<Diagnosis> {
  await configure(host, fault, true, target);
  if (fault.script) await host.must(fault.script);
  const running = host.start(argvOf(fault), { env: fault.environment });
  const { status, stdout, stderr, ms } = await running.result;

  expect([1, 2, 3], stderr).toContain(status);
  expect(stdout, stderr).not.toBe('');
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  const found = errors.find(({ cause }) => fault.cause.test(cause));
  expect(found, stderr).toBeDefined();
  // A run that got under way names the root cause alone. Preflight lists all that it finds.
  if (status === 1) expect(errors, stderr).toHaveLength(1);
  if (status === 1) expect(stderr).toMatch(/Resume +nodeboot/);
  expect(JSON.stringify(found.remedies), stderr).toMatch(fault.remedy);
  if (fault.transient) expect(stderr).toMatch(new RegExp(`Still waiting[^]*\\[${found.id}\\][^]*\\[${found.id}\\]`));
  else expect(ms, 'it waited for its timeout').toBeLessThan(LONG_MS);
  if (host.init !== 'systemd') expect(stderr).not.toMatch(/systemctl|journalctl/);
  if (process.env.NODEBOOT_FAULTS_VERBOSE) console.log(stderr);

  const firstShown = running.lines.find(({ stream, text }) => stream === 'stderr' && text.includes(`[${found.id}`));
  const seconds = (milliseconds: number): number => Math.round(milliseconds / 100) / 10;
  return { fault: fault.name, id: found.id, secondsToCause: seconds(firstShown!.ms), secondsToEnd: seconds(ms) };
}

export async function expectRecovery(
  host: Host,
  fault: Fault,
  cluster?: { controlPlane: Host; target: JoinTarget },
): Promise<void> {
  await configure(host, fault, false, cluster?.target);
  if (fault.undo) await host.must(fault.undo);
  const { status, stderr } = await host.run(argvOf(fault));
  expect(status, stderr).toBe(0);
  await expectPodRuns(cluster?.controlPlane ?? host, host.name);
}

export function report(diagnoses: Diagnosis[]): string {
  const times = diagnoses.map(({ secondsToCause }) => secondsToCause).toSorted((one, other) => one - other);
  const median = (times[Math.floor((times.length - 1) / 2)]! + times[Math.floor(times.length / 2)]!) / 2;
  const rows = diagnoses.map(
    ({ fault, id, secondsToCause, secondsToEnd }) =>
      `${fault.padEnd(32)}${id.padEnd(32)}${secondsToCause.toFixed(1).padStart(6)}${secondsToEnd.toFixed(1).padStart(6)}`,
  );
  const summary = `Seconds to the cause: median ${median.toFixed(1)}, longest ${times.at(-1)}`;
  return [`${'fault'.padEnd(32)}${'finding'.padEnd(32)} cause   end`, ...rows, summary].join('\n');
}
