import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { explainConnection } from '../../../src/host/connection.ts';
import type { HttpRequest } from '../../../src/host/network.ts';
import { createPreviewHost } from '../../../src/host/preview-host.ts';
import { createRealHost } from '../../../src/host/real-host.ts';
import { realDisk } from '../../../src/host/real/disk.ts';
import { openProxy } from '../../../src/host/real/sockets.ts';

async function listening(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('any answer is returned, over a connection that is kept', async () => {
  let connections = 0;
  const server = createServer((request, response) => request.pipe(response.writeHead(418))).on(
    'connection',
    () => connections++,
  );
  const url = `http://${await listening(server)}`;
  const { network } = createRealHost();
  for (const body of ['one', 'two'])
    expect(await network.request({ url, method: 'POST', readOnly: true, body })).toMatchObject({ status: 418, body });
  expect(connections).toBe(1);
});

test('a failure says how far the connection got', async () => {
  const { network } = createRealHost();
  const silent = await listening(createTcpServer((socket) => socket.resume()));
  const closed = createTcpServer();
  const free = await listening(closed);
  await once(closed.close(), 'close');
  const cases = [
    [`http://${free}`, { stage: 'connect', code: 'ECONNREFUSED', target: free }],
    [`https://${silent}`, { stage: 'tls', code: 'ETIMEDOUT' }],
    [`http://${silent}`, { stage: 'response', code: 'ETIMEDOUT' }],
  ] as const;
  for (const [url, expected] of cases)
    await expect(network.request({ url, timeoutMs: 1000 })).rejects.toMatchObject(expected);
});

test('a response is not missed because this process stalled for longer than the timeout', async () => {
  const server = createServer((_request, response) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
    response.end('alive');
  });
  const url = `http://${await listening(server)}`;
  expect(await createRealHost().network.request({ url, timeoutMs: 1000 })).toMatchObject({ body: 'alive' });
});

test("a proxy's refusal is named without its password", async () => {
  let credentials;
  const proxy = createServer().on('connect', (request, socket) => {
    credentials = request.headers['proxy-authorization'];
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const address = await listening(proxy);
  const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
  const tunnel = openProxy(new URL(`http://me:p%40ss@${address}`), { host: 'api.example.test', port: 6443 }, limits);
  await expect(tunnel).rejects.toMatchObject({ stage: 'proxy', code: 'HTTP_403', proxy: `http://${address}` });
  expect(credentials).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('stopping the run ends a request and a program that are under way', async () => {
  const stopper = new AbortController();
  const { network, processes } = createRealHost({ signal: stopper.signal });
  const url = `http://${await listening(createServer(() => stopper.abort()))}`;
  const endings = await Promise.allSettled([
    processes.query(['sleep', '600']),
    network.request({ url, timeoutMs: 600_000 }),
  ]);
  expect(endings).toMatchObject([{ reason: { name: 'AbortError' } }, { reason: { name: 'AbortError' } }]);
});

function endless() {
  const chunk = Buffer.alloc(1 << 16);
  return new Readable({
    read() {
      this.push(chunk);
    },
  });
}

test('an answer without end is cut off, and named', async () => {
  const { network } = createRealHost();
  const url = `http://${await listening(createServer((_request, response) => endless().pipe(response)))}`;
  const error = await network.request({ url, timeoutMs: 50_000 }).catch((thrown) => thrown);
  expect(explainConnection(error, 'the API server').cause).toContain('the response is larger than 8 MiB');

  const socket = `${tmpdir()}/nodeboot-endless-${process.pid}.sock`;
  const runtime = createHttp2Server((_request, response) => endless().pipe(response));
  await once(runtime.listen(socket), 'listening');
  onTestFinished(() => void runtime.close());
  const call = network.grpc({ socket, method: '/a/b', message: new Uint8Array(), timeoutMs: 50_000, readOnly: true });
  await expect(call).rejects.toMatchObject({ code: 'EMSGSIZE', message: 'the response is larger than 16 MiB' });
});

test('a SOCKS proxy is refused by its scheme, and is sent nothing', async () => {
  let connections = 0;
  const address = await listening(createTcpServer(() => connections++));
  const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
  const target = { host: 'api.example.test', port: 6443 };
  const error = await openProxy(new URL(`socks5://me:pw@${address}`), target, limits).catch((thrown) => thrown);
  expect(explainConnection(error, 'the API server').cause).toContain(`socks5://${address}, and nodeboot can use only`);
  expect(connections).toBe(0);
});

test('a preview sends only a GET, and what says that it only reads', async () => {
  const seen: unknown[] = [];
  const server = createServer((request, response) => response.end(String(seen.push(request.method))));
  const url = `http://${await listening(server)}`;
  const host = createPreviewHost(createRealHost(), realDisk);
  await host.network.request({ url });
  await host.network.request({ url, method: 'POST', readOnly: true });
  await host.network.request({ url, method: 'PUT', effect: { summary: 'put it', answer: '' } });
  await expect(host.network.request({ url, method: 'DELETE' } as HttpRequest)).rejects.toThrow('what it changes');
  expect(seen).toEqual(['GET', 'POST']);
  expect((await host.preview()).actions).toEqual([{ kind: 'request', summary: 'put it' }]);
});
