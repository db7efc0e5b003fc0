import { explainConnection } from '../host/connection.ts';
import type { Context } from '../host/context.ts';
import { ConnectionError } from '../host/network.ts';
import { poll, type Pending } from '../host/wait.ts';
import type { JoinConfiguration, TokenDiscovery } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { refuseExampleToken } from '../model/example-token.ts';
import { invalid, refused } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { advice } from '../model/remedy.ts';
import { pinsOf, publicKeyPin, readCertificates } from '../pki/certificate.ts';
import { accessFrom, type Access } from './access.ts';
import { parseClusterInfo, signatureKey, type ClusterInfo } from './cluster-info.ts';
import { ClusterInfoReader, NEW_JOIN_COMMAND, RetryableError, unknownToken } from './discovery-reader.ts';
import { verify } from './jws.ts';
import { splitToken } from './tokens.ts';

const RETRY_MS = 200;

/** Finds the cluster and verifies its identity. The result holds the bootstrap credential. */
export async function discoverCluster(context: Context, join: JoinConfiguration): Promise<Access> {
  const { bootstrapToken, file, tlsBootstrapToken } = join.discovery;
  const reader = new ClusterInfoReader(context, { strictClock: join.controlPlane !== undefined });
  if (bootstrapToken?.caCertHashes.length === 0) {
    const cause = "The cluster's CA is not pinned, so anyone who has the token could impersonate the cluster.";
    context.report(warningFinding('discovery-unpinned', cause));
  }
  const attempt = async (): Promise<Access> => {
    if (bootstrapToken) {
      const access = { ...(await byToken(reader, bootstrapToken)), token: tlsBootstrapToken ?? bootstrapToken.token };
      await reader.readAs(access);
      return access;
    }
    if (!file) throw invalid('usage', "Discovery needs a token and the API server's address, or --discovery-file.");
    const access = await byFile(context, file.kubeConfigPath, tlsBootstrapToken);
    // As in kubeadm, the address and CA in cluster-info replace those in the file, which may be outdated.
    return { ...access, ...parseClusterInfo((await reader.readAs(access))?.['kubeconfig']) };
  };

  let found: Access | undefined;
  const until = async (): Promise<true | Pending> => {
    try {
      found = await attempt();
      return true;
    } catch (error) {
      if (error instanceof RetryableError) return { reason: error.reason };
      throw error;
    }
  };
  const timeoutMs = milliseconds(join.timeouts.discovery);
  await poll(context, { what: 'the cluster', timeoutMs, intervalMs: RETRY_MS, until });
  return found as Access;
}

/** The token verifies the text, the pin verifies the CA in it, and a second fetch under that CA verifies the server. */
async function byToken(reader: ClusterInfoReader, discovery: TokenDiscovery): Promise<ClusterInfo> {
  const { token, apiServerEndpoint: endpoint, caCertHashes: pins } = discovery;
  const server = `https://${endpoint}`;
  const { kubeconfig = '', [signatureKey(token)]: signature } = await reader.readPublic({ server, insecure: true });
  if (signature === undefined) throw new RetryableError(unknownToken(token, endpoint));
  if (!verify(kubeconfig, token, signature)) {
    const cause = `The cluster at ${endpoint} knows the token ID ${splitToken(token).id}, but with a different secret.`;
    throw refused('token-wrong-secret', cause, { remedies: [NEW_JOIN_COMMAND] });
  }
  const info = parseClusterInfo(kubeconfig);
  const offered = info ? pinsOf(info.ca) : [];
  if (!info || offered.length === 0) {
    throw refused('discovery-bad-answer', `The cluster-info at ${endpoint} lacks the server's address or its CA.`);
  }
  if (pins.length === 0) return info;

  // Only pinned CAs are trusted: an attacker could add their own CA to the bundle.
  const pinned = readCertificates(info.ca).filter((ca) => pins.includes(publicKeyPin(ca)));
  if (pinned.length === 0) {
    throw refused('discovery-wrong-pin', `The CA of the cluster at ${endpoint} does not match the pinned hash.`, {
      evidence: [{ source: endpoint, lines: [...offered.map((pin) => `has ${pin}`), `given ${pins.join(', ')}`] }],
      remedies: [NEW_JOIN_COMMAND],
    });
  }
  const again = await reader.readPublic({ server, ca: pinned.map(({ pem }) => pem).join('') });
  if (again['kubeconfig'] === kubeconfig) return info;
  const cause = `The cluster-info at ${endpoint} differs when it is fetched over verified TLS, so the connection may be intercepted.`;
  throw refused('discovery-bad-answer', cause);
}

async function byFile(context: Context, path: string, token: string | undefined): Promise<Access> {
  const { files } = context.host;
  const remote = path.startsWith('https://');
  const text = remote ? await download(context, path) : await files.read(path);
  if (text === undefined) throw invalid('discovery-bad-answer', `There is no discovery file at ${path}.`);
  const name = remote ? withoutQuery(path) : path;
  const { server, ca, servername, cert, key, ...given } = await accessFrom(files, text, name);
  if (!ca || pinsOf(ca).length === 0) throw invalid('discovery-bad-answer', `${name} holds no CA certificate.`);
  if (token) return { server, ca, servername, token };
  refuseExampleToken(`The token in ${name}`, given.token);
  if (given.token ?? (cert && key)) return { server, ca, servername, token: given.token, cert, key };
  throw invalid('discovery-no-credentials', `${name} holds no token or client certificate.`, {
    remedies: [advice('Add --tls-bootstrap-token, with a token from nodeboot token create on a control plane.')],
  });
}

/** The query of a signed link is a secret. */
function withoutQuery(url: string): string {
  return url.replace(/\?.*/s, '');
}

async function download({ host }: Context, url: string): Promise<string> {
  if (!URL.canParse(url)) throw invalid('discovery-bad-answer', `${withoutQuery(url)} is not a URL.`);
  const { status, body } = await host.network.request({ url }).catch((error: unknown) => {
    throw error instanceof ConnectionError ? new RetryableError(explainConnection(error, 'the discovery file')) : error;
  });
  if (status === 200) return body;
  throw new RetryableError(warningFinding('discovery-bad-answer', `${withoutQuery(url)} returned HTTP ${status}.`));
}
