// Bare hosts, and the bundles that they install from.
import { join } from 'node:path';
import { clusterConfig, configPath } from './cluster.ts';
import { workloadImage } from './disks.ts';
import type { Host, HostOptions } from './host.ts';
import type { Lab } from './lab.ts';
import { labText } from './machine.ts';
import { defaultKubernetes } from './programs.ts';

export const addOn = labText('add-on.yaml');
/** The lab's own settings, with no version and no pod range. */
export const bareConfig = clusterConfig({ cluster: { kubernetesVersion: undefined, networking: undefined } });

/** Creates /bundles/NAME on the gateway, as a user who is not root, from `lab.site()`. */
export async function createBundle(
  lab: Lab,
  name: string,
  args: string[] = [],
  version = defaultKubernetes,
): Promise<string> {
  const { gateway } = lab;
  await gateway.must('mkdir -p -m 777 /bundles');
  await gateway.write('/bundles/cluster.yaml', bareConfig);
  await gateway.write('/bundles/add-on.yaml', addOn);
  const create = [
    'bundle',
    'create',
    name,
    '--config=cluster.yaml',
    `--kubernetes-version=${version}`,
    `--image=${workloadImage}`,
  ];
  const asNobody = await gateway.asNobody();
  await gateway.must([...asNobody, 'nodeboot', ...create, ...args], { cwd: '/bundles' });
  return `/bundles/${name}`;
}

/** A host that sees the gateway's /bundles. */
export async function bareHost(lab: Lab, name: string, options: HostOptions = {}): Promise<Host> {
  await lab.gateway.must('mkdir -p -m 777 /bundles');
  const binds = { '/bundles': join(lab.gateway.rootfs, 'bundles'), ...options.binds };
  return lab.host(name, { bare: true, ...options, binds, files: { [configPath]: bareConfig, ...options.files } });
}
