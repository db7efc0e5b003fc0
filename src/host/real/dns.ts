// Names are resolved as Go's own resolver does it: /etc/hosts, then DNS. getaddrinfo cannot be cancelled, so with an
// unresponsive name server it would block a thread, and this process's exit, for many seconds. The other sources of
// nsswitch.conf are asked through getent, which can be killed.
import { Resolver } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { codeOf } from '../../model/failure.ts';
import { ConnectionError } from '../network.ts';
import { runProgram } from './processes.ts';
import { startTimeout } from './timeout.ts';

/** The timeout after DNS has timed out, since getent will query the same server. */
const SHORT_GETENT_MS = 1000;

async function wordsByLine(path: string): Promise<string[][]> {
  const text = await readFile(path, 'utf8').catch(() => '');
  return text.split('\n').map((line) => line.replace(/#.*/, '').trim().toLowerCase().split(/\s+/));
}

async function ask(resolver: Resolver, name: string): Promise<string[]> {
  const answers = await Promise.allSettled([resolver.resolve4(name), resolver.resolve6(name)]);
  const addresses = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  if (addresses.length === 0 && answers[0].status === 'rejected') throw answers[0].reason;
  return addresses;
}

async function resolve(names: string[], timeoutMs: number, signal: AbortSignal, server?: string): Promise<string[]> {
  // Each server gets a part of the time, so that a second one is asked when the first times out.
  const resolver = new Resolver({ timeout: Math.ceil(timeoutMs / 2), tries: 2 });
  if (server) resolver.setServers([server]);
  const cancel = (): void => resolver.cancel();
  const timeout = startTimeout(timeoutMs, cancel);
  signal.addEventListener('abort', cancel);
  const [target = ''] = names.toSorted((one, other) => one.length - other.length);
  try {
    for (const name of names) {
      const addresses = await ask(resolver, name).catch((error: unknown) => {
        signal.throwIfAborted();
        const code = codeOf(error) ?? 'EAI_FAIL';
        if (code === 'ENOTFOUND' || code === 'ENODATA') return [];
        const isTimeout = code === 'ECANCELLED' || code === 'ETIMEOUT';
        const message = `lookup ${target}: ${isTimeout ? 'the DNS server timed out' : code}`;
        throw new ConnectionError(message, { stage: 'dns', code: isTimeout ? 'ETIMEDOUT' : code, target });
      });
      if (addresses.length > 0) return addresses;
    }
    throw new ConnectionError(`lookup ${target}: no such host`, { stage: 'dns', code: 'ENOTFOUND', target });
  } finally {
    timeout.cancel();
    signal.removeEventListener('abort', cancel);
  }
}

export async function lookup(name: string, timeoutMs: number, signal: AbortSignal): Promise<string[]> {
  if (isIP(name)) return [name];
  const hosts = (await wordsByLine('/etc/hosts')).filter(([, ...names]) => names.includes(name.toLowerCase()));
  const listed = hosts.map(([address = '']) => address).filter((address) => isIP(address));
  if (listed.length > 0) return listed;
  if (name === 'localhost') return ['127.0.0.1'];
  const search = (await wordsByLine('/etc/resolv.conf')).findLast(([key]) => key === 'search' || key === 'domain');
  const searched = (search?.slice(1) ?? []).filter((domain) => domain !== '.').map((domain) => `${name}.${domain}`);
  try {
    return await resolve(name.includes('.') ? [name, ...searched] : [...searched, name], timeoutMs, signal);
  } catch (error) {
    const limitMs = codeOf(error) === 'ETIMEDOUT' ? Math.min(timeoutMs, SHORT_GETENT_MS) : timeoutMs;
    const addresses = await askGetent(name, limitMs, signal);
    if (addresses.length === 0) throw error;
    return addresses;
  }
}

async function askGetent(name: string, timeoutMs: number, signal: AbortSignal): Promise<string[]> {
  if (name.startsWith('-')) return [];
  const { stdout } = await runProgram(['getent', 'ahosts', name], { timeoutMs }, signal);
  const firstWords = stdout.split('\n').map((line) => line.replace(/\s.*/, ''));
  return [...new Set(firstWords.filter((word) => isIP(word)))];
}

export function resolveAt(server: string, name: string, timeoutMs: number, signal: AbortSignal): Promise<string[]> {
  return resolve([name], timeoutMs, signal, server);
}
