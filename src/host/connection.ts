import { splitHostPort } from '../model/addresses.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { advice, inspect, type Remedy } from '../model/remedy.ts';
import type { ConnectionError } from './network.ts';

type Explanation = [id: FindingId, why: string, ...remedies: Remedy[]];

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|CERT_SIGNATURE_FAILURE|CERT_UNTRUSTED|INVALID_CA/;
const DROPPED = /^(ECONNRESET|EPIPE|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE)$/;

/**
 * Says why a peer cannot be reached. `what` names it, as in "the API server". The finding is a warning because any of
 * these may be temporary; a wait that times out makes it an error. Where kubectl and kubeadm print a well-known text
 * for a cause, it starts with that text, which users recognize and search for.
 */
export function explainConnection(error: ConnectionError, what: string): Finding {
  const [id, why, ...remedies] = explain(error);
  return warningFinding(id, `Cannot reach ${what} at ${error.target}: ${why}.`, {
    evidence: [{ source: error.target, lines: [error.message] }],
    remedies,
  });
}

function explain(error: ConnectionError): Explanation {
  // Once the tunnel is established, an error is no longer the proxy's.
  if (error.stage === 'proxy' || (error.proxy && ['dns', 'connect'].includes(error.stage))) return ofProxy(error);
  if (error.stage === 'dns') return ofDns(error);
  if (error.stage === 'connect' && !DROPPED.test(error.code)) {
    return (error.target.startsWith('/') ? ofSocket(error) : ofConnect(error)) ?? ofUnknown(error);
  }
  if (error.code === 'EMSGSIZE') {
    return ['connection-failed', error.message, advice('Check that the address points to the right server.')];
  }
  if (error.code === 'ETIMEDOUT') {
    return [
      'connection-closed',
      `${error.stage === 'tls' ? 'TLS handshake timeout' : 'i/o timeout'}. It accepts the connection but does not respond`,
      advice('Check that the server is not overloaded, and that a load balancer in between has a healthy backend.'),
    ];
  }
  if (DROPPED.test(error.code)) {
    return [
      'connection-closed',
      'connection reset by peer. It accepts the connection and then closes it, as a load balancer with no healthy backend does',
      advice('Check that the server is running, and that a load balancer in between lists it and passes TCP through.'),
    ];
  }
  return error.stage === 'tls' || /SSL|TLS/.test(error.code) ? ofTls(error) : ofUnknown(error);
}

function ofProxy({ proxy, target, code }: ConnectionError): Explanation {
  if (code === 'EPROTONOSUPPORT') {
    return [
      'connection-proxy',
      `the request would go to ${proxy}, and nodeboot can use only http:// and https:// proxies`,
      advice(`Add ${splitHostPort(target).host} to NO_PROXY, or set HTTPS_PROXY to an HTTP proxy.`),
    ];
  }
  return [
    'connection-proxy',
    `the request goes to the proxy${proxy ? ` ${proxy}` : ''}, which does not forward it (${code})`,
    advice(`If ${splitHostPort(target).host} needs no proxy, add it to NO_PROXY. Otherwise check HTTPS_PROXY.`),
  ];
}

function ofDns({ target, code }: ConnectionError): Explanation {
  const { host } = splitHostPort(target);
  const unknown = code === 'ENOTFOUND' || code === 'ENODATA';
  return [
    'connection-dns',
    unknown ? `no such host. DNS has no record for ${host}` : `no DNS server responds to the lookup of ${host}`,
    advice(`${unknown ? 'Create its DNS record' : 'Check /etc/resolv.conf'}, or add ${host} to /etc/hosts.`),
    inspect('getent', 'hosts', host),
  ];
}

function ofSocket({ code }: ConnectionError): Explanation | undefined {
  if (code === 'EACCES' || code === 'EPERM') {
    return ['connection-blocked', 'permission denied. This user cannot open that socket', advice('Run as root.')];
  }
  if (code !== 'ENOENT' && code !== 'ECONNREFUSED') return undefined;
  const why = `${code === 'ENOENT' ? 'no such file or directory' : 'connection refused'}. Nothing is listening on that socket`;
  return ['connection-refused', why, advice('Start the service, or correct the path.')];
}

function ofConnect({ code, target }: ConnectionError): Explanation | undefined {
  const { host, port } = splitHostPort(target);
  if (code === 'ECONNREFUSED') {
    const fix = advice(`Check the address, and that the server or load balancer on ${host} has started.`);
    return ['connection-refused', 'connection refused. Nothing is listening on that port', fix];
  }
  if (code === 'ETIMEDOUT') {
    const fix = advice(`Allow TCP port ${port} to ${host} in the firewalls of both hosts and between them.`);
    return ['connection-silent', 'i/o timeout. A firewall is dropping the packets, or the machine is down', fix];
  }
  if (code === 'EHOSTUNREACH' || code === 'EHOSTDOWN') {
    const why = 'no route to host. No machine has that address, or a firewall rejects the connection';
    const fix = advice(`Check the address, and that the machine or load balancer that should have ${host} is up.`);
    return ['connection-no-route', why, fix];
  }
  if (code === 'ENETUNREACH' || code === 'EADDRNOTAVAIL') {
    const error = code === 'ENETUNREACH' ? 'network is unreachable' : 'cannot assign requested address';
    const fixes = [advice(`Check the address, or add a route to ${host}.`), inspect('ip', 'route', 'get', host)];
    return ['connection-no-route', `${error}. This host has no route to that network`, ...fixes];
  }
  if (code !== 'EACCES' && code !== 'EPERM') return undefined;
  const error = code === 'EPERM' ? 'operation not permitted' : 'permission denied';
  const why = `${error}. A firewall rule or security policy on this host blocks the connection`;
  return ['connection-blocked', why, advice(`Allow outgoing TCP to port ${port} of ${host}.`)];
}

function ofTls({ code, target }: ConnectionError): Explanation {
  const { host } = splitHostPort(target);
  if (code === 'CERT_NOT_YET_VALID') {
    return [
      'tls-clock-behind',
      "x509: certificate has expired or is not yet valid. Its certificate is not valid yet, so this host's clock is behind",
      advice("Set this host's clock, and keep it synchronized with NTP."),
      inspect('date', '-u'),
    ];
  }
  if (code === 'CERT_HAS_EXPIRED') {
    return [
      'tls-expired',
      "x509: certificate has expired or is not yet valid. Its certificate has expired, or this host's clock is ahead",
      advice('Check the clock. If it is right, renew the certificates on that server: nodeboot certs renew all.'),
      inspect('date', '-u'),
    ];
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return [
      'tls-wrong-name',
      `x509: certificate is valid for other names, not ${host}`,
      advice(`Use a name that the certificate has, or add ${host} to it (for the API server, apiServer.certSANs).`),
    ];
  }
  if (UNTRUSTED.test(code)) {
    return [
      'tls-untrusted',
      'x509: certificate signed by unknown authority. Its certificate is not signed by the expected CA',
      advice('Check that the address points to this cluster, and that a load balancer in between passes TCP through.'),
      advice('If the cluster was created again, it has a new CA: reset this node and join it again.'),
    ];
  }
  if (/ALERT_(\w*CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return [
      'tls-failed',
      'tls: bad certificate. It rejects the client certificate',
      advice('Check that the client certificate is from this cluster and has not expired.'),
    ];
  }
  return [
    'tls-failed',
    /WRONG_VERSION_NUMBER|PACKET_LENGTH|EPROTO/.test(code)
      ? 'the server on that port does not use TLS'
      : 'the TLS handshake failed',
    advice('Check the port, and that a load balancer in between passes TCP through.'),
  ];
}

function ofUnknown({ code }: ConnectionError): Explanation {
  return ['connection-failed', `the connection failed with ${code}`];
}
