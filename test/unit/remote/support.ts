import { stringify } from 'yaml';
import { runApply } from '../../../phases/cluster/apply.ts';
import { loadHosts } from '../../../src/config/load-hosts.ts';
import { Failure } from '../../../src/model/failure.ts';
import type { ClusterContext } from '../../../src/remote/context.ts';
import { withHosts } from '../../../src/remote/open.ts';
import type { Session } from '../../../src/state/session.ts';
import { SimulatedHosts, simulatedProgram, type SimulatedHost } from '../../lab/simulated-hosts.ts';
import { fakeHost } from '../support/fake-host.ts';
import { fakeSession } from '../support/simulation/session.ts';

export interface FileOptions {
  /** By default, all hosts. */
  names?: string[];
  entries?: Record<string, object>;
  cluster?: object;
  fields?: object;
  ignored?: string[];
}

export function fileOf(names: string[], { entries = {}, cluster, fields }: FileOptions = {}): string {
  const hosts = names.map((ssh) => ({ ssh, role: ssh.startsWith('cp') ? 'control-plane' : 'worker', ...entries[ssh] }));
  return [
    { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'ClusterConfiguration', kubernetesVersion: 'v1.33.4', ...cluster },
    { apiVersion: 'nodeboot/v1', kind: 'NodebootConfiguration', virtualAddress: '10.0.0.1' },
    { apiVersion: 'nodeboot/v1', kind: 'Hosts', ...fields, hosts },
  ]
    .map((document) => stringify(document))
    .join('---\n');
}

/** Runs a cluster command. `log` has the changes of this run, and `ids` its findings. */
export async function run<T>(
  world: SimulatedHosts,
  options: FileOptions,
  command: (session: Session, context: ClusterContext) => Promise<T>,
) {
  const host = fakeHost({ files: { '/root/cluster.yaml': fileOf(options.names ?? [...world.hosts.keys()], options) } });
  const { session, findings, said } = fakeSession(host, host.stop);
  const file = await loadHosts(host, 'cluster.yaml');
  const opened = { file, shell: world.shell, program: simulatedProgram, ignored: options.ignored };
  world.log.length = 0;
  let failure: Failure | undefined;
  const result = await withHosts(session, opened, (context) => command(session, context)).catch((error) => {
    if (!(error instanceof Failure)) throw error;
    failure = error;
  });
  const all = [...findings, ...(failure?.findings ?? [])];
  return {
    result: result as T,
    kind: failure?.kind,
    findings: all,
    ids: all.map(({ id }) => id),
    log: [...world.log],
    said,
  };
}

export function apply(world: SimulatedHosts, options: FileOptions & { dryRun?: boolean } = {}) {
  return run(world, options, (session, context) => runApply(session, context, options));
}

export function blankHosts(names = 'cp1 cp2 cp3 w1 w2', more: Partial<SimulatedHost> = {}): SimulatedHosts {
  const world = new SimulatedHosts();
  for (const name of names.split(' ')) world.add(name, more);
  return world;
}

export async function runningCluster(names?: string, more?: Partial<SimulatedHost>): Promise<SimulatedHosts> {
  const world = blankHosts(names, more);
  await apply(world);
  world.hosts.get('cp1')!.holdsAddress = true;
  return world;
}
