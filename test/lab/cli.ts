// Test hosts by hand: `npm run lab`.
import { parseArgs } from 'node:util';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { buildIfStale } from './build.ts';
import { bareHost } from './bundles.ts';
import { configPath, writeClusterConfig } from './cluster.ts';
import { Container } from './container.ts';
import { initNames } from './disks.ts';
import { allLabs, isKept, Lab } from './lab.ts';
import { defaultKubernetes } from './programs.ts';
import { Operator } from './ssh.ts';

const usage = `usage: npm run lab -- COMMAND
  up [OPTION]... NAME[:INIT]...              start a lab and leave it up; INIT is one of ${initNames.join(', ')}
                                             the options are --kubernetes VERSION, --containerd 2, --site, and
                                             --ssh, which adds a host named operator, with a file of the others;
                                             a host named NAME:INIT:bare has no runtime or kubelet
  exec LAB HOST [COMMAND...]                 run a command, or a shell, on a host
  down LAB                                   remove a lab
  list                                       show the labs that were left up`;

async function up(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    options: {
      kubernetes: { type: 'string' },
      containerd: { type: 'string', default: '1' },
      site: { type: 'boolean' },
      ssh: { type: 'boolean' },
    },
    allowPositionals: true,
  });
  const wanted = positionals.map((word) => {
    const [name = '', initName = 'systemd', variant] = word.split(':');
    return {
      name,
      bare: variant === 'bare',
      init: initNames.find((known) => known === initName) ?? quit(`Unknown init "${initName}".`),
    };
  });
  if (wanted.length === 0) quit(usage);
  const containerd = ([1, 2] as const).find((major) => `${major}` === values.containerd) ?? quit(usage);

  await buildIfStale();
  const lab = await Lab.create();
  const versions = [...new Set([defaultKubernetes, values.kubernetes ?? defaultKubernetes])];
  const site = values.site ? await lab.site({ versions }) : undefined;
  const operator = values.ssh ? await Operator.create(lab) : undefined;
  if (operator) await site?.admit(operator.machine);
  for (const [index, { name, init, bare }] of wanted.entries()) {
    const options = { init, containerd, kubernetes: values.kubernetes, number: 11 + index };
    const host = await (operator?.host(name, { ...options, bare }) ??
      (bare ? bareHost(lab, name, options) : lab.host(name, options)));
    if (!bare) await writeClusterConfig(host);
    await site?.admit(host);
    console.error(`${name}: ${init}, ${host.address}, with ${configPath}`);
  }
  const cluster = { kubernetesVersion: `v${values.kubernetes ?? defaultKubernetes}` };
  await operator?.writeFile({ hosts: lab.hosts.slice(1), cluster });
  await lab.keep();
  console.log(lab.id);
}

async function find(id = ''): Promise<Lab> {
  return (await allLabs()).find((lab) => lab.id === id) ?? quit(`There is no lab "${id}"; see npm run lab -- list.`);
}

function quit(message: string): never {
  console.error(message);
  process.exit(2);
}

const [verb, ...args] = process.argv.slice(2);
if (verb === 'up') {
  await up(args);
} else if (verb === 'exec') {
  const [id, name = quit(usage), ...argv] = args;
  process.exitCode = await new Container((await find(id)).folder, name).attach(argv.length > 0 ? argv : ['bash']);
} else if (verb === 'down') {
  await (await find(args[0])).destroy();
} else if (verb === 'list') {
  for (const lab of (await allLabs()).filter(isKept))
    console.log(lab.id, ...(await readdir(join(lab.folder, 'hosts'))));
} else {
  quit(usage);
}
