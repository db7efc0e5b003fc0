import { expect, test } from 'vitest';
import { CriClient } from '../../../src/cri/client.ts';
import { pullImages } from '../../../src/cri/pull.ts';
import { ConnectionError } from '../../../src/host/network.ts';
import { fakeHost, fakeContext } from '../support/fake-host.ts';
import { FakeRuntime, processFiles } from '../support/fake-runtime.ts';

const images = ['registry.example/etcd:1', 'registry.example/kube-proxy:1'];

function pulling({ files = {}, config = {}, environment = {}, silent = false } = {}) {
  const runtime = Object.assign(new FakeRuntime(), { lacks: () => true, config });
  const connect = async () => {
    if (silent)
      throw new ConnectionError('timeout', { stage: 'connect', code: 'ETIMEDOUT', target: 'registry.example:443' });
  };
  const host = fakeHost({
    files: { ...processFiles(50, 'containerd', { environment }), ...files },
    network: { grpc: runtime.grpc, connect },
  });
  const context = fakeContext(host);
  const pull = (options = {}) =>
    pullImages(context, new CriClient(host, '/run/containerd.sock'), images, {
      policy: 'IfNotPresent',
      serial: false,
      ...options,
    });
  return { runtime, host, context, pull };
}

test.each([
  [false, 2],
  [true, 1],
])('with serial %s, %i pulls run at once', async (serial, most) => {
  const { runtime, host, pull } = pulling();
  const running: number[] = [];
  runtime.pull = async () => {
    running.push(runtime.effects.length - runtime.pulled.length);
    await host.clock.sleep(100);
  };
  expect(await pull({ serial })).toBe(true);
  expect(Math.max(...running)).toBe(most);
});

test('Always pulls again, and the same image is no change', async () => {
  const { runtime, pull } = pulling();
  runtime.lacks = () => false;
  expect([await pull(), runtime.pulled.length]).toEqual([false, 0]);
  expect([await pull({ policy: 'Always' }), runtime.pulled.length]).toEqual([false, 2]);
});

test('progress names the images and counts the bytes', async () => {
  const layer = '/var/lib/containerd/io.containerd.content.v1.content/ingest/a';
  const { runtime, host, context, pull } = pulling({
    files: { [`${layer}/data`]: Buffer.alloc(2e6), [`${layer}/total`]: '9000000' },
  });
  runtime.pull = (image) => host.clock.sleep(image.includes('etcd') ? 900 : 100);
  await pull();
  expect(context.progressLines).toContain('pulling images, 1 of 2 done: etcd (2 of 9 MB)');
});

test.each([
  [
    'dial tcp: lookup registry.example on 192.0.2.1:53: read udp: connection refused',
    'registry-dns',
    'does not resolve',
  ],
  ['dial tcp 192.0.2.1:443: connect: connection refused', 'registry-unreachable', 'refused'],
  ['dial tcp 192.0.2.1:443: i/o timeout', 'registry-unreachable', 'is not responding'],
  ['proxyconnect tcp: dial tcp: lookup proxy: no such host', 'registry-unreachable', 'proxy'],
  ['tls: failed to verify certificate: x509: certificate signed by unknown authority', 'registry-tls', 'certificate'],
  ['http: server gave HTTP response to HTTPS client', 'registry-tls', 'plain HTTP'],
  ['unexpected status from HEAD request: 401 Unauthorized', 'registry-denied', 'denies'],
  ['failed to resolve reference: registry.example/etcd:1: not found', 'image-not-found', 'not found'],
  ['something new', 'image-pull-failed', 'returned an error'],
])('"%s" is one %s for all images', async (details, id, words) => {
  const { runtime, pull } = pulling();
  runtime.pull = async () => details;
  await expect(pull()).rejects.toMatchObject({
    findings: [{ id, cause: expect.stringMatching(`etcd:1 and 1 more: .*${words}`), evidence: [{ lines: [details] }] }],
  });
});

test('a passing error is tried again', async () => {
  const { runtime, pull } = pulling();
  const errors = ['unexpected EOF', '503 Service Unavailable'];
  runtime.pull = async () => errors.pop();
  expect(await pull()).toBe(true);
});

test('a registry that drops packets is not waited out', async () => {
  const { runtime, pull } = pulling({ silent: true });
  runtime.pull = () => new Promise(() => {});
  await expect(pull()).rejects.toMatchObject({ findings: [{ id: 'registry-unreachable' }] });
});

test.each([
  [
    'a mirror',
    {
      config: { registry: { configPath: '/etc/containerd/certs.d' } },
      files: { '/etc/containerd/certs.d/_default/hosts.toml': '' },
    },
  ],
  ['a proxy', { environment: { HTTPS_PROXY: 'http://proxy.example' } }],
])('a slow pull through %s is left to finish', async (_name, options) => {
  const { runtime, host, pull } = pulling({ ...options, silent: true });
  runtime.pull = () => host.clock.sleep(20_000);
  expect(await pull()).toBe(true);
});

test('a runtime that is down is a failure that names its socket', async () => {
  const { runtime, pull } = pulling();
  runtime.state = 'down';
  await expect(pull()).rejects.toMatchObject({
    unreachable: 'ENOENT',
    message: expect.stringContaining('/run/containerd.sock'),
  });
});
