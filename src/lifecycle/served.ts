// Whether the certificates on disk are the ones that clients are shown.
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

/** The API server looks at its files once a minute, should it miss the event. */
const TIMEOUT_MS = 90_000;

interface Listener {
  title: string;
  host: string;
  port: number;
  certPath: string;
  /** etcd shakes hands only with a client that has a certificate, and its own will do. */
  keyPath?: string;
}

function etcdListeners({ manifests }: InstalledNode): Listener[] {
  const flag = (name: string): string | undefined => argumentValue(podArguments(manifests.etcd), name);
  return [
    { title: 'etcd', urls: flag('advertise-client-urls'), certPath: flag('cert-file'), keyPath: flag('key-file') },
    {
      title: "etcd's peer port",
      urls: flag('initial-advertise-peer-urls'),
      certPath: flag('peer-cert-file'),
      keyPath: flag('peer-key-file'),
    },
  ].flatMap(({ urls, certPath, ...rest }) => {
    const [url = ''] = urls?.split(',') ?? [];
    return certPath && url.startsWith('https:') ? [{ ...rest, ...targetOf(new URL(url)), certPath }] : [];
  });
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

async function servesItsFile({ host }: NodeContext, listener: Listener): Promise<true | Pending> {
  const { title, certPath, keyPath } = listener;
  const pem = await host.files.read(certPath);
  const tls: TlsOptions = keyPath ? { cert: pem, key: await host.files.read(keyPath) } : {};
  try {
    const served = readCertificate(await host.network.servedCertificate(listener.host, listener.port, tls));
    if (served?.x509.serialNumber === readCertificate(pem)?.x509.serialNumber) return true;
    return {
      reason: warningFinding('certificate-not-served', `${certPath} is not the certificate that ${title} serves.`),
    };
  } catch (error) {
    if (error instanceof ConnectionError) return { reason: explainConnection(error, title) };
    throw error;
  }
}

/** Returns those that were checked: the ones whose files are on this host at the paths that their flags name. */
export async function waitUntilServed(context: NodeContext, kubeletCertPath?: string): Promise<string[]> {
  const node = await readInstalledNode(context.host);
  const checked: string[] = [];
  for (const listener of node ? listenersOf(node, kubeletCertPath) : []) {
    if (listener.certPath !== kubeletCertPath && !(await context.host.files.exists(listener.certPath))) continue;
    const what = `${listener.title} to serve its certificate`;
    await waitFor(context, {
      what,
      timeoutMs: TIMEOUT_MS,
      intervalMs: 200,
      until: () => servesItsFile(context, listener),
    });
    checked.push(listener.title);
  }
  return checked;
}
