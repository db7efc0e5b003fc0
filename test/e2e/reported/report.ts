// Rebuilds the set-up of a public bug report, and expects nodeboot to name its cause or to avoid it.
import { expect } from 'vitest';
import {
  configPath,
  expectNodeReady,
  initCluster,
  joinArguments,
  joinCluster,
  writeClusterConfig,
  type ConfigOverrides,
  type Tool,
} from '../../lab/cluster.ts';
import { test } from '../../lab/fixture.ts';
import type { Host, HostOptions } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';
import { asControlPlane, initFirst } from '../support/control-planes.ts';

/** `node` is a second host, which exists if the report has `node` options or is about a join. */
export interface Hosts {
  lab: Lab;
  cp: Host;
  node: Host;
}

export interface Report {
  name: string;
  /** Where it was reported. */
  source: string;
  kind: 'network' | 'storage' | 'credentials' | 'admission' | 'resources';
  what: string;
  /** What the user runs once the fault is in place. For all but `init`, the cluster is made first. */
  command: 'init' | 'join' | 'join --control-plane' | 'doctor on cp' | 'doctor on node';
  cp?: HostOptions;
  node?: HostOptions;
  /** What makes the cluster, where that comes first. */
  tool?: Tool;
  config?: ConfigOverrides;
  args?: string[];
  environment?: Record<string, string>;
  /** Puts the fault in place. For `doctor`, it returns once the user would see the symptom. */
  setUp?: (hosts: Hosts) => Promise<unknown>;
  /** What a finding's cause and evidence must say. */
  cause: RegExp;
  /** The fault hurts only a workload or a later day, so that a warning is enough. */
  warning?: boolean;
  /** Throws unless what was broken in the report works. With it, an `init` or `join` may succeed instead. */
  works?: (hosts: Hosts) => Promise<unknown>;
}

/** Long enough for any cause to be shown. A command that is still waiting then is interrupted. */
const LIMIT_MS = Number(process.env.NODEBOOT_REPORTS_LIMIT ?? 90) * 1000;

export function reportSuite(reports: Report[]): void {
  for (const report of reports) {
    test(`${report.name}: ${report.what}`, async ({ lab }) => {
      const hosts = await prepare(lab, report);
      const argv = await argvOf(report, hosts);
      await report.setUp?.(hosts);
      await expectHandled(report, hosts, argv);
    });
  }
}

async function prepare(lab: Lab, report: Report): Promise<Hosts> {
  const { command, tool, config } = report;
  const joins = command.startsWith('join');
  const hasNode = joins || command === 'doctor on node' || report.node !== undefined;
  const [cp, node] = await Promise.all([lab.host('cp', report.cp), hasNode && lab.host('node', report.node)]);

  if (command === 'init') await writeClusterConfig(cp, config);
  else if (command === 'join --control-plane') await initFirst(cp, { tool, config });
  else await initCluster(cp, { tool, config });
  if (node && command.startsWith('doctor')) {
    await joinCluster(node, cp, { tool });
    await expectNodeReady(cp, node.name);
  }
  return { lab, cp, node: node || cp };
}

async function argvOf({ command, args = [] }: Report, { cp }: Hosts): Promise<string[]> {
  if (command === 'init') return ['init', '--config', configPath, ...args];
  if (command.startsWith('doctor')) return ['doctor', ...args];
  return ['join', ...(await joinArguments(cp)), ...(command === 'join' ? [] : asControlPlane), ...args];
}

async function expectHandled(report: Report, hosts: Hosts, argv: string[]): Promise<void> {
  const host = ['init', 'doctor on cp'].includes(report.command) ? hosts.cp : hosts.node;
  const running = host.start(['nodeboot', ...argv, '--json'], { env: report.environment });
  const said = () => running.lines.filter(({ stream }) => stream === 'stderr');
  const waitsWithCause = () => report.cause.test(flat(textOf(said()).split('Still waiting').slice(1).join()));
  const deadline = Date.now() + LIMIT_MS;
  let interrupted = false;
  const watch = setInterval(() => {
    if (interrupted || !(waitsWithCause() || Date.now() > deadline)) return;
    interrupted = true;
    void running.signal('SIGINT');
  }, 250);
  const { status, stdout, stderr, ms } = await running.result.finally(() => clearInterval(watch));

  if (process.env.NODEBOOT_FAULTS_VERBOSE) {
    const timed = said().map((line) => `${(line.ms / 1000).toFixed(1).padStart(5)} ${line.text}`);
    console.log(`REPORT ${report.name}: exit ${status} after ${(ms / 1000).toFixed(1)} s\n${timed.join('\n')}`);
  }
  if (interrupted) return expect(waitsWithCause(), stderr).toBe(true);

  const { findings = [] } = JSON.parse(stdout);
  const named = findings
    .filter(({ severity }) => severity === 'error' || report.warning)
    .some(({ cause, evidence }) => report.cause.test(flat(`${cause} ${JSON.stringify(evidence)}`)));
  if (!named && status === 0 && report.works) {
    await report.works(hosts);
    return;
  }
  expect(named, stderr).toBe(true);
  if (!report.warning) expect(status, stderr).not.toBe(0);
}

const textOf = (lines: { text: string }[]): string => lines.map(({ text }) => text).join('\n');
const flat = (text: string): string => text.replaceAll(/\s+/g, ' ');
