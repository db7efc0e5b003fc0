// `npm run bench`: real kubeadm and nodeboot in turn, on fresh test hosts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { buildIfStale } from '../../test/lab/build.ts';
import type { Tool } from '../../test/lab/cluster.ts';
import type { HostOptions } from '../../test/lab/host.ts';
import { checkout } from '../../test/lab/machine.ts';
import { defaultKubernetes } from '../../test/lab/programs.ts';
import { bundleMeasures, runBundleRounds } from './bundle-round.ts';
import { clusterMeasures, clusterUpgradeMeasures, runClusterRound, runClusterUpgradeRound } from './cluster-round.ts';
import { measureNames, summarise, type MeasureName, type Sample } from './measures.ts';
import { chart, comparisonTable, startUpTable } from './report.ts';
import { runRound } from './round.ts';
import { measureStartUp } from './start-up.ts';
import { runUpgradeRound } from './upgrade-round.ts';

const choices: string[] = [...measureNames, 'start-up'];
const usage = `usage: npm run bench -- [OPTION...]
  --pairs N           rounds of each tool (default 5)
  --measures A,B      some of ${choices.join(', ')}
  --only TOOL         run one tool alone, while tuning
  --executable FILE   measure this self-contained executable instead of the checkout's build
  --out FOLDER        where performance.json and performance.svg go (default bench-results)`;

const { values } = parseArgs({
  options: {
    pairs: { type: 'string', default: '5' },
    measures: { type: 'string', default: choices.join() },
    only: { type: 'string' },
    executable: { type: 'string' },
    out: { type: 'string', default: 'bench-results' },
    help: { type: 'boolean' },
  },
});
const pairs = Number(values.pairs);
const chosen = values.measures.split(',');
const tools = (['kubeadm', 'nodeboot'] as const).filter((tool) => tool === (values.only ?? tool));
if (
  values.help ||
  !Number.isInteger(pairs) ||
  pairs < 1 ||
  tools.length === 0 ||
  chosen.some((name) => !choices.includes(name))
) {
  console.error(usage);
  process.exit(values.help ? 0 : 2);
}

await buildIfStale();
const executable = values.executable && resolve(values.executable);
const hostOptions: HostOptions = executable ? { node: false, binds: { '/usr/local/bin/nodeboot': executable } } : {};
const names = measureNames.filter((name) => chosen.includes(name));
const compared = names.filter((name) => !bundleMeasures.includes(name));
const wants = (some: MeasureName[]): boolean => some.some((name) => names.includes(name));
const withOwnRound: MeasureName[] = ['upgrade-downtime', ...clusterMeasures, ...clusterUpgradeMeasures];
const machine = {
  cpu: cpus()[0]?.model,
  cores: availableParallelism(),
  loadBefore: loadavg()[0],
  node: process.version,
};

const startUp = chosen.includes('start-up') ? measureStartUp(executable ?? join(checkout, 'bin/nodeboot.js')) : [];
const samples: Record<Tool, Sample[]> = { kubeadm: [], nodeboot: [] };
for (let pair = 1; pair <= pairs && compared.length > 0; pair++) {
  // Neither tool always goes first.
  for (const tool of pair % 2 ? tools : tools.toReversed()) {
    const sample = {
      ...(compared.some((name) => !withOwnRound.includes(name)) && (await runRound(tool, new Set(names), hostOptions))),
      ...(names.includes('upgrade-downtime') && (await runUpgradeRound(tool, hostOptions))),
      ...(wants(clusterMeasures) && (await runClusterRound(tool, new Set(names)))),
      ...(wants(clusterUpgradeMeasures) && tool === 'nodeboot' && (await runClusterUpgradeRound())),
    };
    samples[tool].push(sample);
    const figures = Object.entries(sample).map(([name, value]) => `${name} ${value.toFixed(1)}`);
    console.error(`${pair}/${pairs} ${tool}: ${figures.join(', ')}`);
  }
}
if (compared.length < names.length && tools.includes('nodeboot')) {
  samples.nodeboot.push(...(await runBundleRounds(pairs, new Set(names), hostOptions)));
}

const rows = summarise(names, samples);
if (rows.length > 0) console.log(`\n${comparisonTable(rows)}`);
if (startUp.length > 0) console.log(`\n${startUpTable(startUp)}`);

const build = executable ? 'executable' : 'npm package';
const results = { kubernetes: defaultKubernetes, build, pairs, machine, measures: rows, startUp };
const caption = `Kubernetes ${defaultKubernetes} on ${machine.cores} cores, images present. Bars are medians of ${pairs}; ticks are single runs.`;
const rounded = (_: string, value: unknown): unknown => (typeof value === 'number' ? Number(value.toFixed(3)) : value);
mkdirSync(values.out, { recursive: true });
writeFileSync(join(values.out, 'performance.json'), JSON.stringify(results, rounded, 2) + '\n');
writeFileSync(join(values.out, 'performance.svg'), chart(rows, caption));
console.error(`\nWrote performance.json and performance.svg to ${values.out}`);
