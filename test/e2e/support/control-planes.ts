import { expect } from 'vitest';
import { initCluster, joinArguments, type ConfigOverrides, type Tool } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { succeeded, type Result } from '../../lab/running.ts';

export const CERTIFICATE_KEY = 'c0de'.repeat(16);
export const asControlPlane = ['--control-plane', '--certificate-key', CERTIFICATE_KEY];

/** Inits a cluster that more control planes can join. Without a load balancer, its endpoint is the host itself. */
export function initFirst(
  host: Host,
  { endpoint = `${host.address}:6443`, tool = 'nodeboot' as Tool, config = {} as ConfigOverrides } = {},
): Promise<Result> {
  const cluster = { controlPlaneEndpoint: endpoint, ...config.cluster };
  const init = { certificateKey: CERTIFICATE_KEY, ...config.init };
  return initCluster(host, { tool, args: ['--upload-certs'], config: { ...config, cluster, init } });
}

export async function controlPlaneJoin(first: Host): Promise<string[]> {
  return ['nodeboot', 'join', ...(await joinArguments(first)), ...asControlPlane];
}

/** Uploads the certificates afresh, and gives the command that nodeboot prints for their new key. */
export async function freshControlPlaneJoin(host: Host): Promise<string[]> {
  const upload = await host.must('nodeboot init phase upload-certs --upload-certs');
  const [key = ''] = /\b[0-9a-f]{64}\b/.exec(upload) ?? [];
  return (await host.must(`nodeboot token create --print-join-command --certificate-key ${key}`)).split(' ');
}

/** By etcdctl's word. A learner is marked, and one that has not started has no name. */
export async function membersOf(host: Host): Promise<string[]> {
  const { members } = JSON.parse(await host.etcdctl('member', 'list', '-w', 'json'));
  return members.map(({ name = '', isLearner }) => (isLearner ? `${name} (learner)` : name)).toSorted();
}

/** Whether this host's own API server takes a write. */
export async function expectServes(host: Host): Promise<void> {
  const server = `--server=https://${host.address}:6443`;
  const write = () => host.kubectl(server, '--request-timeout=5s', 'create', 'configmap', `probe-${Date.now()}`);
  expect(await eventually(write)).toMatch(/created$/);
}

export async function jsonOf(running: Promise<Result>) {
  return JSON.parse(succeeded(await running).stdout);
}
