// Checks that the components serve the certificates that are on disk.
import { explainConnection } from '../host/connection.ts';
import { ConnectionError, type TlsOptions } from '../host/network.ts';
import { waitFor, type Pending } from '../host/wait.ts';
import { podArguments } from '../kube/manifest.ts';
import { scopeOf } from '../model/addresses.ts';
import { argumentValue } from '../model/arguments.ts';
import { warningFinding } from '../model/finding.ts';
import { targetOf } from '../model/proxy.ts';
import type { NodeContext } from '../node/context.ts';
import { readCertificate } from '../pki/certificate.ts';
import { readInstalledNode, type InstalledNode } from '../state/installed-node.ts';

/** If the API server misses the file event, it rereads its certificates within a minute. */
const TIMEOUT_MS = 90_000;

interface Listener {
  title: string;
  host: string;
  port: number;
  certPath: string;
  /** etcd requires a client certificate for the TLS handshake, and accepts its own. */
  keyPath?: string;
}

function etcdListeners({ manifests }: InstalledNode): Listener[] {
  const flag = (name: string): string | undefined => argumentValue(podArguments(manifests.etcd), name);
  const listener = (title: string, urlsFlag: string, prefix: string): Listener[] => {
    const [url = ''] = flag(urlsFlag)?.split(',') ?? [];
    const [certPath, keyPath] = [flag(`${prefix}cert-file`), flag(`${prefix}key-file`)];
    return certPath && url.startsWith('https:') ? [{ title, ...targetOf(new URL(url)), certPath, keyPath }] : [];
  };
  return [
    ...listener('etcd', 'advertise-client-urls', ''),
    ...listener("etcd's peer port", 'initial-advertise-peer-urls', 'peer-'),
  ];
}

function listenersOf(node: InstalledNode, kubeletCertPath?: string): Listener[] {
  const { manifests, localAPIEndpoint: api, kubeletConfig } = node;
  const certPath = argumentValue(podArguments(manifests['kube-apiserver']), 'tls-cert-file');
  const setting = (name: string): unknown => argumentValue(node.kubeletArguments, name) ?? kubeletConfig[name];
  const bound = setting('address');
  const kubelet = {
    title: 'the kubelet',
    host: typeof bound === 'string' && scopeOf(bound) !== 'unspecified' ? bound : '127.0.0.1',
    port: Number(setting('port')) || 10250,
  };
  return [
    ...etcdListeners(node),
    ...(api && certPath ? [{ title: 'the API server', host: api.advertiseAddress, port: api.bindPort, certPath }] : []),
    ...(kubeletCertPath ? [{ ...kubelet, certPath: kubeletCertPath }] : []),
  ];
}

async function servesCertificate({ host }: NodeContext, listener: Listener): Promise<true | Pending> {
  const { title, certPath, keyPath } = listener;
  const pem = await host.files.read(certPath);
  const tls: TlsOptions = keyPath ? { cert: pem, key: await host.files.read(keyPath) } : {};
  try {
    const served = readCertificate(await host.network.servedCertificate(listener.host, listener.port, tls));
    if (served?.x509.serialNumber === readCertificate(pem)?.x509.serialNumber) return true;
    const cause = `${certPath} is not the certificate that ${title} serves.`;
    return { reason: warningFinding('certificate-not-served', cause) };
  } catch (error) {
    if (error instanceof ConnectionError) return { reason: explainConnection(error, title) };
    throw error;
  }
}

/** Returns the listeners that were checked: those whose certificate is on this host at the path in their flags. */
export async function waitUntilServed(context: NodeContext, kubeletCertPath?: string): Promise<string[]> {
  const node = await readInstalledNode(context.host);
  const checked: string[] = [];
  for (const listener of node ? listenersOf(node, kubeletCertPath) : []) {
    if (listener.certPath !== kubeletCertPath && !(await context.host.files.exists(listener.certPath))) continue;
    const what = `${listener.title} to serve its certificate`;
    const until = (): Promise<true | Pending> => servesCertificate(context, listener);
    await waitFor(context, { what, timeoutMs: TIMEOUT_MS, intervalMs: 200, until });
    checked.push(listener.title);
  }
  return checked;
}
