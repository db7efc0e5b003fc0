import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { createRealHost } from '../../../src/host/real-host.ts';
import { openTunnel } from '../../../src/host/real/sockets.ts';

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
    expect(await network.request({ url, method: 'POST', body })).toMatchObject({ status: 418, body });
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

test("a proxy's refusal is named without its password", async () => {
  let credentials;
  const proxy = createServer().on('connect', (request, socket) => {
    credentials = request.headers['proxy-authorization'];
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const address = await listening(proxy);
  const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
  const tunnel = openTunnel(new URL(`http://me:p%40ss@${address}`), { host: 'api.example.test', port: 6443 }, limits);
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
