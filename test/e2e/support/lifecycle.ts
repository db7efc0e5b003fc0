import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  configPath,
  expectNodeReady,
  expectPodRuns,
  writeClusterConfig,
  type ConfigOverrides,
} from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';

/** A ConfigMap and a running pod. The function checks, through any control plane, that both are still there. */
export async function plantWitnesses(cp: Host, nodeName: string) {
  await cp.kubectl('create', 'configmap', 'witness', '--from-literal=word=kept');
  const pod = await expectPodRuns(cp, nodeName);
  const uid = await cp.kubectl('get', 'pod', pod, '-o', 'jsonpath={.metadata.uid}');
  return async (through = cp): Promise<void> => {
    expect(await through.kubectl('get', 'configmap', 'witness', '-o', 'jsonpath={.data.word}')).toBe('kept');
    expect(await through.kubectl('get', 'pod', pod, '-o', 'jsonpath={.metadata.uid}')).toBe(uid);
    await expectNodeReady(through, nodeName);
    await eventually(() => through.kubectl('exec', pod, '--', 'true'));
  };
}

/** Runs a command with `--json`, and expects this exit status. */
export async function outcomeOf(host: Host, args: string[], status = 0) {
  const result = await host.nodeboot(...args, '--json');
  expect(result.status, result.stderr).toBe(status);
  const outcome = JSON.parse(result.stdout);
  return { ...outcome, ids: outcome.findings.map(({ id }) => id) as string[], stderr: result.stderr };
}

export async function reconfigure(host: Host, config: ConfigOverrides, { status = 0, args = ['--yes'] } = {}) {
  await writeClusterConfig(host, config);
  return outcomeOf(host, ['reconfigure', '--config', configPath, ...args], status);
}

/** Starts a command, and kills it at the first line that matches. */
export async function killAt(host: Host, args: string[], line: RegExp): Promise<void> {
  const running = host.start(['nodeboot', ...args, '-v', '1']);
  await running.waitForLine(line);
  await running.signal('SIGKILL');
  expect((await running.result).status).toBe(137);
}

/** The checksum of each file that makes the node what it is. */
export function nodeFiles(host: Host): Promise<string> {
  return host.must('find /etc/kubernetes /var/lib/kubelet/*.* -type f 2>/dev/null | sort | xargs -r sha256sum');
}

export function processOf(host: Host, program: string): Promise<string> {
  return host.must(['pidof', program]);
}

export function storedConfiguration(cp: Host): Promise<string> {
  return cp.kubectl(
    '-n',
    'kube-system',
    'get',
    'configmap',
    'kubeadm-config',
    '-o',
    'jsonpath={.data.ClusterConfiguration}',
  );
}

/** As a client that knows the API server by this name sees it. */
export function askAs(cp: Host, name: string): Promise<string> {
  return cp.kubectl(`--tls-server-name=${name}`, 'get', '--raw', '/readyz');
}

export function download(host: Host, path: string): Promise<Buffer> {
  return readFile(join(host.rootfs, path));
}

export async function expectDnsWorks(cp: Host, nodeName: string): Promise<void> {
  const pod = await expectPodRuns(cp, nodeName);
  await cp.kubectl('expose', 'pod', pod, '--port=80');
  // A Service that is new shows that CoreDNS hears from the API, and not only that it remembers.
  await eventually(() =>
    cp.kubectl('exec', pod, '--', 'timeout', '3', 'nslookup', '-type=a', `${pod}.default.svc.cluster.local`),
  );
}
