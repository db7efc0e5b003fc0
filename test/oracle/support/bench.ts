// One host on which real kubeadm and nodeboot take turns, each from the same start.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { commandLine } from '../../../src/model/shell.ts';
import type { Tool } from '../../lab/cluster.ts';
import type { Host } from '../../lab/host.ts';
import type { Lab } from '../../lab/lab.ts';
import { defaultKubernetes, kubernetesPrograms } from '../../lab/programs.ts';
import { allowForFiles } from './differences.ts';
import { snapshot } from './snapshot.ts';

export interface Case {
  version?: string;
  /** Fields of each document. Keys are ECDSA, which is quick, unless `cluster` says otherwise. */
  cluster?: object;
  init?: object;
  kubelet?: object;
  /** The whole file, in place of those. */
  text?: string;
  /** In place of a file. */
  flags?: string[];
  /** By file name, below /root/case/patches. */
  patches?: Record<string, string>;
  environment?: Record<string, string>;
  /** Shell that puts the user's own files in place. `$KUBEADM` is the case's kubeadm. */
  given?: string;
}

export const CONFIG = '/root/case/config.yaml';
export const PATCHES = '/root/case/patches';

const PLACES = 'etc/kubernetes etc/pki srv var/lib/etcd var/lib/kubelet';
const CLEAR = 'rm -rf /etc/kubernetes /etc/pki /srv/* /var/lib/etcd /var/lib/kubelet/* /var/lib/nodeboot';
const PACK = `tar -C / -c --ignore-failed-read --warning=none ${PLACES}`;

/** All phases but those that write the node's files. */
const OTHER_PHASES = [
  'preflight',
  'wait-control-plane',
  'upload-config',
  'upload-certs',
  'mark-control-plane',
  'bootstrap-token',
  'kubelet-finalize',
  'addon',
  'show-join-command',
];

/** Only files are judged here, and a real kubelet would add its own. */
const IDLE_KUBELET = `#!/bin/sh
[ "$1" = --version ] || exec sleep infinity
echo "Kubernetes v$(cat /root/case/version)"
`;

export function benchHost(lab: Lab): Promise<Host> {
  return lab.host('cp', { family: 'dual', images: false, files: { '/usr/bin/kubelet': IDLE_KUBELET } });
}

function configText({ version = defaultKubernetes, cluster, init, kubelet, patches }: Case) {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const base = { kubernetesVersion: `v${version}`, encryptionAlgorithm: 'ECDSA-P256' };
  return [
    { apiVersion, kind: 'ClusterConfiguration', ...base, ...cluster },
    { apiVersion, kind: 'InitConfiguration', patches: patches && { directory: PATCHES }, ...init },
    ...(kubelet ? [{ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...kubelet }] : []),
  ]
    .map((document) => stringify(document, { version: '1.1', aliasDuplicateObjects: false }))
    .join('---\n');
}

/** Runs each tool with these arguments, and gives what it printed and a snapshot of what it left. */
export async function runBoth(host: Host, testCase: Case, args: string[]) {
  const { version = defaultKubernetes, patches = {}, given = '' } = testCase;
  const folder = join(host.rootfs, 'root/case');
  const inputs = {
    version,
    'config.yaml': testCase.text ?? configText(testCase),
    ...Object.fromEntries(Object.entries(patches).map(([name, text]) => [`patches/${name}`, text])),
  };
  await rm(folder, { recursive: true, force: true });
  for (const [name, text] of Object.entries(inputs)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }

  const KUBEADM = join(await kubernetesPrograms(version), 'kubeadm');
  const turn = (tool: Tool) => [
    `${CLEAR}; tar -C / -xf given.tar`,
    `${commandLine([tool === 'kubeadm' ? KUBEADM : tool, ...args])} >${tool}.out`,
    `mkdir ${tool}; ${PACK} | tar -C ${tool} -x`,
  ];
  const script = [CLEAR, given, `${PACK} >given.tar`, ...turn('kubeadm'), ...turn('nodeboot')].join('\n');
  await host.must(script, { cwd: '/root/case', env: { ...testCase.environment, KUBEADM } });

  const resultOf = (tool: Tool) => ({ files: snapshot(join(folder, tool)), outputPath: join(folder, `${tool}.out`) });
  return { kubeadm: resultOf('kubeadm'), nodeboot: resultOf('nodeboot') };
}

export async function expectSameFiles(host: Host, testCase: Case) {
  const args = ['init', ...(testCase.flags ?? ['--config', CONFIG]), `--skip-phases=${OTHER_PHASES.join(',')}`];
  const { kubeadm, nodeboot } = await runBoth(host, testCase, args);
  expect(Object.keys(kubeadm.files)).toEqual(
    expect.arrayContaining(['/etc/kubernetes/manifests/kube-apiserver.yaml', '/var/lib/kubelet/config.yaml']),
  );
  allowForFiles(kubeadm.files, nodeboot.files, testCase);
  expect(nodeboot.files).toEqual(kubeadm.files);
}
