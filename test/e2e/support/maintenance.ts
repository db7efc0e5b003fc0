import { expect } from 'vitest';
import { stringify } from 'yaml';
import { clusterConfig, configPath, type ConfigOverrides } from '../../lab/cluster.ts';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { outcomeOf } from './lifecycle.ts';

export const KEY_FILE = '/etc/kubernetes/pki/nodeboot-encryption.yaml';
export const EVERYTHING = {
  backups: { every: '1m', keep: 2 },
  renewCertificates: true,
  approveKubeletCertificates: true,
  encryptSecrets: true,
};
/** The hosts run nodeboot from the checkout, which need not be root's. */
export const FROM_CHECKOUT = '--ignore-preflight-errors=ScheduledProgram';

export function nodebootDocument(fields: object): string {
  return stringify({ apiVersion: 'nodeboot/v1', kind: 'NodebootConfiguration', ...fields });
}

export async function initWith(cp: Host, fields: object, overrides: ConfigOverrides = {}, args: string[] = []) {
  await cp.write(configPath, `${clusterConfig(overrides)}---\n${nodebootDocument(fields)}`);
  return outcomeOf(cp, ['init', '--config', configPath, FROM_CHECKOUT, ...args]);
}

export async function reconfigureTo(cp: Host, fields: object, status = 0) {
  await cp.write('/root/nodeboot.yaml', nodebootDocument(fields));
  return outcomeOf(cp, ['reconfigure', '--yes', '--config=/root/nodeboot.yaml', FROM_CHECKOUT], status);
}

/** By etcdctl's word: the name of each key that a Secret is stored under, or `plain`. */
export async function keysInEtcd(cp: Host): Promise<string[]> {
  const { kvs } = JSON.parse(await cp.etcdctl('get', '/registry/secrets/', '--prefix', '-w', 'json'));
  return [
    ...new Set<string>(kvs.map(({ value }) => /^k8s:enc:secretbox:v1:([^:]+):/.exec(atob(value))?.[1] ?? 'plain')),
  ];
}

/** Returns the one key that etcd's Secrets are under, which is also the only one of each control plane. */
export async function expectOneKey(controlPlanes: Host[]): Promise<string> {
  const keys = await keysInEtcd(controlPlanes[0]!);
  expect(keys).toEqual([expect.stringMatching(/^key-/)]);
  for (const cp of controlPlanes) expect((await cp.read(KEY_FILE)).match(/key-\w+/g)).toEqual(keys);
  return keys[0]!;
}

export async function archivesIn(cp: Host, directory = '/var/backups/nodeboot'): Promise<string[]> {
  return (await cp.must(`ls ${directory}/*Z.tar.gz 2>/dev/null || true`)).split('\n').filter(Boolean);
}

/** As metrics-server verifies it. */
export function expectKubeletVerifies(cp: Host, node: Host): Promise<string> {
  const client = '/etc/kubernetes/pki/apiserver-kubelet-client';
  const curl = `curl -fsS --cacert /etc/kubernetes/pki/ca.crt --cert ${client}.crt --key ${client}.key`;
  return eventually(() => cp.must(`${curl} https://${node.address}:10250/healthz`));
}

/** Submits a request with this node's own credentials, as its kubelet would. */
export async function requestAs(cp: Host, node: Host, name: string, altNames: string): Promise<void> {
  const subject = `/O=system:nodes/CN=system:node:${node.name}`;
  const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout /dev/null';
  const pem = await cp.must(`openssl req -new ${key} -subj ${subject} -addext subjectAltName=${altNames}`);
  const spec = {
    request: btoa(pem),
    signerName: 'kubernetes.io/kubelet-serving',
    usages: ['digital signature', 'server auth'],
  };
  const input = JSON.stringify({
    apiVersion: 'certificates.k8s.io/v1',
    kind: 'CertificateSigningRequest',
    metadata: { name },
    spec,
  });
  await node.must(['kubectl', '--kubeconfig=/etc/kubernetes/kubelet.conf', 'create', '--validate=false', '-f', '-'], {
    input,
  });
}

export function conditionOf(cp: Host, request: string): Promise<string> {
  return cp.kubectl('get', 'csr', request, '-o', 'jsonpath={.status.conditions[*].type}');
}

/** The function stops the client, expects that no Secret was ever misread, and gives the longest pause in its writes. */
export async function startSecretsClient(client: Host, controlPlanes: Host[]): Promise<() => Promise<number>> {
  const [cp] = controlPlanes as [Host];
  await cp.kubectl('create', 'serviceaccount', 'client');
  await cp.kubectl(
    'create',
    'clusterrolebinding',
    'client',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:client',
  );
  const token = await cp.kubectl('create', 'token', 'client', '--duration=3h');
  const script = await client.installScript('test/lab/guest/secrets-client.ts');
  const running = client.start(['node', script, token, ...controlPlanes.map(({ address }) => address)]);
  await running.waitForLine(/writing/);
  await eventually(() => cp.kubectl('get', 'secret', 'word-20'));
  return async () => {
    await running.signal('SIGTERM');
    const line = (await running.result).stdout.trim().split('\n').at(-1)!;
    console.error(line);
    const { faults, reads, writes, gapMs } = JSON.parse(line);
    expect(faults).toEqual([]);
    expect(Math.min(reads, writes)).toBeGreaterThan(50);
    return gapMs;
  };
}
