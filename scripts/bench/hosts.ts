// `npm run bench:hosts`: the client's own time and memory in `cluster apply`, against more and more simulated hosts.
import { execFileSync } from 'node:child_process';
import { TerminalSession } from '../../commands/support/terminal-session.ts';
import { runApply } from '../../phases/cluster/apply.ts';
import type { ClusterFile } from '../../src/config/load-hosts.ts';
import { withHosts } from '../../src/remote/open.ts';
import { SimulatedHosts, simulatedProgram } from '../../test/lab/simulated-hosts.ts';
import { median } from './measures.ts';

const [SIZES, RUNS] = [[25, 50, 100, 200, 400], 3];

/** Creates the cluster, upgrades it, and applies the file once more. */
async function measure(size: number): Promise<[seconds: number, megabytes: number, commands: number]> {
  const world = new SimulatedHosts();
  const hosts = Array.from({ length: size }, (_item, index): ClusterFile['hosts'][number] => ({
    ssh: world.add(`host${index}`, { ownsKubelet: true }).hostname,
    role: index < 3 ? 'control-plane' : 'worker',
  }));
  const documents = { NodebootConfiguration: { virtualAddress: '10.0.0.1' } };
  const started = performance.now();
  for (const kubernetesVersion of ['v1.33.4', 'v1.34.3', 'v1.34.3']) {
    const session = new TerminalSession({ line() {}, status() {} }, { verbose: false });
    session.choices = { yes: true };
    const file = { hosts, documents, kubernetesVersion, findings: [], origins: [] };
    await withHosts(session, { file, shell: world.shell, program: simulatedProgram }, (context) =>
      runApply(session, context, {}),
    );
    await session.reporter.flush();
  }
  return [(performance.now() - started) / 1000, process.resourceUsage().maxRSS / 1000, world.commandLines.length];
}

const [, program = '', only] = process.argv;
if (only) console.log(JSON.stringify(await measure(Number(only))));
for (const size of only ? [] : SIZES) {
  // A process for each run, since peak memory never goes down.
  const runs = Array.from({ length: RUNS }, () => {
    const output = execFileSync(process.execPath, [...process.execArgv, program, String(size)], { encoding: 'utf8' });
    return JSON.parse(output) as number[];
  });
  const [seconds, megabytes, commands] = [0, 1, 2].map((index) => median(runs.map((run) => run[index] ?? NaN)));
  console.log(`${size} hosts: ${seconds?.toFixed(2)} s, ${megabytes?.toFixed(0)} MB, ${commands} remote commands`);
}
