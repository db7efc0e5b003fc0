// `npm run bench`: real kubeadm and nodeboot in turn, on fresh test hosts.
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildIfStale } from '../../test/lab/build.ts';
import { cacheRoot } from '../../test/lab/cache.ts';
import type { Tool } from '../../test/lab/cluster.ts';
import { labExecutable } from '../../test/lab/executable.ts';
import { defaultKubernetes } from '../../test/lab/programs.ts';
import { bundleMeasures, runBundleRounds } from './bundle-round.ts';
import { clusterMeasures, clusterUpgradeMeasures, runClusterRound, runClusterUpgradeRound } from './cluster-round.ts';
import { measureNames, summarise, type MeasureName, type Sample } from './measures.ts';
import { chart, comparisonTable, startUpTable } from './report.ts';
import { coldMeasures, runColdRound, runInitByHand, runWarmRound, warmMeasures } from './round.ts';
import { measureStartUp } from './start-up.ts';
import { runUpgradeRound } from './upgrade-round.ts';

const choices: string[] = [...measureNames, 'start-up'];
const usage = `usage: npm run bench -- [OPTION...]
  --pairs N           rounds of each tool (default 5)
  --measures A,B      some of ${choices.join(', ')}
  --only TOOL         run one tool alone, while tuning
  --out FOLDER        where performance.json and performance.svg go (default bench-results)`;

const { values } = parseArgs({
  options: {
    pairs: { type: 'string', default: '5' },
    measures: { type: 'string', default: choices.join() },
    only: { type: 'string' },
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
const { path: executable, hostOptions } = labExecutable(join(cacheRoot, 'bench-executable'));
const names = measureNames.filter((name) => chosen.includes(name));
const compared = names.filter((name) => !bundleMeasures.includes(name));
const wants = (some: MeasureName[]): boolean => some.some((name) => names.includes(name));
const machine = {
  cpu: cpus()[0]?.model,
  cores: availableParallelism(),
  loadBefore: loadavg()[0],
  node: process.version,
};

const startUp = chosen.includes('start-up') ? measureStartUp(executable) : [];
const samples: Record<Tool, Sample[]> = { kubeadm: [], nodeboot: [] };
for (let pair = 1; pair <= pairs && compared.length > 0; pair++) {
  // Neither tool always goes first.
  for (const tool of pair % 2 ? tools : tools.toReversed()) {
    const round = { tool, wanted: new Set(names), hostOptions };
    const sample = {
      ...(wants(warmMeasures) && (await runWarmRound(round))),
      ...(wants(['init-floor']) && tool === 'nodeboot' && (await runInitByHand(round))),
      ...(wants(coldMeasures) && (await runColdRound(round))),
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

const results = { kubernetes: defaultKubernetes, pairs, machine, measures: rows, startUp };
const caption = `Kubernetes ${defaultKubernetes} on ${machine.cores} cores. Bars are medians of ${pairs}; ticks are single runs.`;
const rounded = (_: string, value: unknown): unknown => (typeof value === 'number' ? Number(value.toFixed(3)) : value);
mkdirSync(values.out, { recursive: true });
writeFileSync(join(values.out, 'performance.json'), JSON.stringify(results, rounded, 2) + '\n');
writeFileSync(join(values.out, 'performance.svg'), chart(rows, caption));
console.error(`\nWrote performance.json and performance.svg to ${values.out}`);
