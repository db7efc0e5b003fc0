import { once } from 'node:events';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { codeOf } from '../../model/failure.ts';
import type { Effect } from '../host.ts';
import type { InterfaceAddress, Network } from '../network.ts';
import { lookup, resolveAt } from './dns.ts';
import { GrpcClient } from './grpc.ts';
import { HttpClient } from './http.ts';
import { dial, openTcp, secure } from './sockets.ts';

function addresses(): InterfaceAddress[] {
  return Object.entries(networkInterfaces()).flatMap(([name, list = []]) =>
    list.map(({ address, family, cidr }) => ({
      // An alias such as eth0:1 is not a separate interface.
      interface: name.replace(/:.*/, ''),
      address,
      family: family === 'IPv4' ? 4 : 6,
      cidr: cidr ?? `${address}/${family === 'IPv4' ? 32 : 128}`,
    })),
  );
}

async function listenError(port: number, address?: string): Promise<string | undefined> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, address), 'listening');
    await once(server.close(), 'close');
    return undefined;
  } catch (error) {
    return codeOf(error) ?? 'EUNKNOWN';
  }
}

export function realNetwork(signal: AbortSignal, onEffect: (effect: Effect) => void): Network {
  const http = new HttpClient(signal);
  const grpc = new GrpcClient(signal);
  return {
    request: (request) => {
      if (request.effect) onEffect({ kind: 'request', summary: request.effect.summary });
      return http.request(request);
    },
    stream: (request) => http.stream(request),
    open: (request) => http.open(request),
    grpc: (call) => {
      if (call.effect) onEffect({ kind: 'request', summary: call.effect });
      return grpc.call(call);
    },
    async connect(target, timeoutMs) {
      const limits = { timeoutMs, signal };
      (await ('path' in target ? dial(target, target.path, limits) : openTcp(target, limits))).destroy();
    },
    async servedCertificate(host, port, tls) {
      const limits = { timeoutMs: 5000, signal };
      const plain = await openTcp({ host, port }, limits);
      const socket = await secure(plain, { host, port }, { ...tls, insecure: true }, limits);
      const certificate = socket.getPeerX509Certificate()?.toString() ?? '';
      socket.destroy();
      return certificate;
    },
    lookup: (name, timeoutMs) => lookup(name, timeoutMs, signal),
    resolveAt: (server, name, timeoutMs) => resolveAt(server, name, timeoutMs, signal),
    addresses,
    listenError,
  };
}
