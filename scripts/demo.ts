// `npm run demo [-- --keep]`: two bare hosts on this machine, under systemd and OpenRC, become a cluster.
import { parseArgs, styleText } from 'node:util';
import { commandLine } from '../src/model/shell.ts';
import { buildIfStale } from '../test/lab/build.ts';
import { bareHost, createBundle } from '../test/lab/bundles.ts';
import { configPath, fetchAcrossNodes, printedJoinArguments } from '../test/lab/cluster.ts';
import type { Host } from '../test/lab/host.ts';
import { Lab } from '../test/lab/lab.ts';
import { obstacle } from '../test/lab/machine.ts';
import { succeeded, type Result } from '../test/lab/running.ts';

const kubectl = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf'];

function say(text: string): void {
  console.log(`\n${styleText('bold', text)}`);
}

async function show(host: Host, argv: string[]): Promise<Result> {
  say(`${host.name} (${host.init}) # ${commandLine(argv)}`);
  return succeeded(await host.run(argv, { onLine: ({ text }) => console.log(text) }));
}

async function demonstrate(lab: Lab): Promise<void> {
  const [cp, worker] = await Promise.all([
    bareHost(lab, 'cp', { init: 'systemd' }),
    bareHost(lab, 'worker', { init: 'openrc' }),
    lab.site(),
  ]);

  say(
    'The hosts have no runtime, no kubelet and no network. Their gateway stands in for the internet, and makes a bundle:',
  );
  console.log('nodeboot bundle create kubernetes.tar --config cluster.yaml --pod-network add-on.yaml');
  const bundle = await createBundle(lab, 'kubernetes.tar', ['--pod-network', 'add-on.yaml']);

  const { stdout } = await show(cp, ['nodeboot', 'init', '--config', configPath, '--bundle', bundle]);
  await show(worker, ['nodeboot', 'join', ...printedJoinArguments(stdout), '--bundle', bundle]);
  await show(cp, [...kubectl, 'get', 'nodes']);

  say(`A pod on ${cp.name} fetches from a Service on ${worker.name}, by its DNS name:`);
  const { url, page } = await fetchAcrossNodes(cp, { from: cp.name, to: worker.name });
  console.log(`wget ${url}\n${page}`);
}

const { values } = parseArgs({ options: { keep: { type: 'boolean' } } });
const problem = obstacle();
if (problem) {
  console.error(`The demo cannot run here: ${problem}.`);
  process.exit(1);
}

say('Starting two test hosts. The first run builds them, which takes a minute or two.');
await buildIfStale();
const lab = await Lab.create();
await demonstrate(lab);

if (values.keep) {
  await lab.keep();
  say('The cluster is still up.');
  console.log(`  Use it     npm run lab -- exec ${lab.id} cp ${commandLine(kubectl)} get pods -A`);
  console.log(`  A shell    npm run lab -- exec ${lab.id} worker`);
  console.log(`  Remove it  npm run lab -- down ${lab.id}`);
} else {
  await lab.destroy();
  say('The hosts are removed. To look around next time: npm run demo -- --keep');
}
