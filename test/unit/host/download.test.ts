import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { downloadFile, fetchBytes } from '../../../src/host/download.ts';
import { realNetwork } from '../../../src/host/real/network.ts';
import { fakeContext, fakeHost } from '../support/fake-host.ts';

const FILE = randomBytes(300_000);
const expected = { sha256: hash('sha256', FILE), source: 'the test' };
const PATH = `/downloads/${expected.sha256}`;

afterEach(() => void vi.unstubAllEnvs());

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const hostWith = (files = {}) => fakeHost({ files, network: realNetwork(new AbortController().signal, () => {}) });

async function download(url: string, host = hostWith()) {
  await downloadFile(fakeContext(host), { url, title: 'file', maxBytes: FILE.length }, '/downloads', expected);
  return (await host.files.readBytes(PATH))?.equals(FILE);
}

/** It closes the connection after `step` bytes. */
function ranged(starts: number[], step = Infinity): RequestListener {
  return ({ headers }, response) => {
    const start = Number(/\d+/.exec(headers.range ?? '')?.[0] ?? 0);
    starts.push(start);
    if (start >= FILE.length) return void response.writeHead(416).end();
    response.writeHead(start > 0 ? 206 : 200, { 'content-length': FILE.length - start });
    if (start + step >= FILE.length) response.end(FILE.subarray(start));
    else response.write(FILE.subarray(start, start + step), () => response.socket?.end());
  };
}

test('a download that is cut again and again goes on from where it stopped', async () => {
  const starts: number[] = [];
  expect(await download(await serve(ranged(starts, 50_000)))).toBe(true);
  expect(starts.length).toBeGreaterThan(5);
  expect(starts).toEqual(starts.toSorted((one, other) => one - other));
  expect(starts.at(-1)).toBeGreaterThanOrEqual(250_000);
});

test.each([
  ['a part', FILE.subarray(0, 1000), [1000]],
  ['a damaged part', Buffer.alloc(1000), [1000, 0]],
  ['too much', Buffer.alloc(FILE.length + 1), [FILE.length + 1, 0]],
  ['all of it', FILE, []],
])('an earlier run that left %s is finished', async (_what, left, requests) => {
  const starts: number[] = [];
  expect(await download(await serve(ranged(starts)), hostWith({ [PATH]: left }))).toBe(true);
  expect(starts).toEqual(requests);
});

test('a server without ranges, and one that is busy at first, still give the file', async () => {
  let count = 0;
  const url = await serve((_request, response) => (count++ < 2 ? response.writeHead(503).end() : response.end(FILE)));
  expect(await download(url, hostWith({ [PATH]: FILE.subarray(0, 1000) }))).toBe(true);
});

test('a server that never gets further is given up, by name', async () => {
  const url = await serve((request) => request.socket.destroy());
  await expect(download(url)).rejects.toThrow(`Cannot download ${url}. Cannot reach the server`);
});

test('a password does not follow a redirect to another server', async () => {
  const seen: unknown[] = [];
  const other = await serve(({ headers }, response) => (seen.push(headers.authorization), response.end(FILE)));
  const first = await serve(
    ({ headers }, response) => (seen.push(headers.authorization), response.writeHead(302, { location: other }).end()),
  );
  expect(await download(first.replace('//', '//user:p%40ss@'))).toBe(true);
  expect(seen).toEqual([`Basic ${btoa('user:p@ss')}`, undefined]);
});

test('endless redirects and an endless file are refused', async () => {
  const loop = await serve((_request, response) => response.writeHead(302, { location: '/' }).end());
  await expect(download(loop)).rejects.toThrow('HTTP 302');
  const large = await serve((_request, response) => response.end(FILE));
  await expect(fetchBytes(hostWith(), { url: large, maxBytes: 1000 })).rejects.toThrow('larger than');
});

test('a redirect from HTTPS to plain HTTP is refused', async () => {
  const open = async () =>
    ({ status: 302, headers: { location: 'http://mirror.test/' }, close: async () => {} }) as never;
  await expect(
    fetchBytes(fakeHost({ network: { open } }), { url: 'https://mirror.test/', maxBytes: 1 }),
  ).rejects.toThrow('without TLS');
});

test('plain HTTP goes to the proxy with the whole URL, since proxies tunnel only to port 443', async () => {
  const seen: unknown[] = [];
  const proxy = await serve(
    ({ url, headers }, response) => (seen.push(url, headers['proxy-authorization']), response.end(FILE)),
  );
  vi.stubEnv('HTTP_PROXY', proxy.replace('//', '//user:secret@'));
  vi.stubEnv('NO_PROXY', 'other.test');
  expect(await download('http://mirror.test/kubelet')).toBe(true);
  expect(seen).toEqual(['http://mirror.test/kubelet', `Basic ${btoa('user:secret')}`]);
});

test('a file may be smaller than the text of the redirect to it', async () => {
  const url = await serve((request, response) =>
    request.url === '/' ? response.writeHead(307, { location: '/layer' }).end('x'.repeat(200)) : response.end('small'),
  );
  expect(String(await fetchBytes(hostWith(), { url, maxBytes: 5 }))).toBe('small');
});
