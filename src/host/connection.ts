import { splitHostPort } from '../model/addresses.ts';
import { warningFinding, type Finding } from '../model/finding.ts';
import type { FindingId } from '../model/findings/catalog.ts';
import { advice, type Remedy } from '../model/remedy.ts';
import type { ConnectionError } from './network.ts';

type Explanation = [id: FindingId, why: string, ...remedies: Remedy[]];

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|CERT_SIGNATURE_FAILURE|CERT_UNTRUSTED|INVALID_CA/;
const DROPPED = /^(ECONNRESET|EPIPE|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE)$/;
const SHOW_DATE: Remedy = { kind: 'inspect', argv: ['date', '-u'] };

/**
 * Says why a peer cannot be reached. `what` names it, as in "the API server". The finding is a warning because any of
 * these may heal; a wait that runs out of time makes it an error.
 */
export function explainConnection(error: ConnectionError, what: string): Finding {
  const [id, why, ...remedies] = explain(error);
  return warningFinding(id, `Cannot reach ${what} at ${error.target}: ${why}.`, {
    evidence: [{ source: error.target, lines: [error.message] }],
    remedies,
  });
}

function explain(error: ConnectionError): Explanation {
  // Once a tunnel stands, what goes wrong is between the two ends.
  if (error.stage === 'proxy' || (error.proxy && ['dns', 'connect'].includes(error.stage))) return ofProxy(error);
  if (error.stage === 'dns') return ofDns(error);
  if (error.stage === 'connect' && !DROPPED.test(error.code)) {
    return error.target.startsWith('/') ? ofSocket(error) : ofConnect(error);
  }
  if (error.code === 'EMSGSIZE') {
    return ['connection-failed', error.message, advice('Check that the address leads to the right server.')];
  }
  if (error.code === 'ETIMEDOUT') {
    return [
      'connection-closed',
      'it accepts the connection and then does not answer',
      advice('Check that the server is not overloaded, and that a load balancer in between has a healthy backend.'),
    ];
  }
  if (DROPPED.test(error.code)) {
    return [
      'connection-closed',
      'it accepts the connection and then drops it, as a load balancer with no healthy backend does',
      advice('Check that the server runs, and that a load balancer in between lists it and passes TCP through.'),
    ];
  }
  return error.stage === 'tls' || /SSL|TLS/.test(error.code) ? ofTls(error) : ofUnknown(error);
}

function ofProxy({ proxy, target, code }: ConnectionError): Explanation {
  if (code === 'EPROTONOSUPPORT') {
    return [
      'connection-proxy',
      `the request would go to ${proxy}, and nodeboot can use only http:// and https:// proxies`,
      advice(`Add ${splitHostPort(target).host} to NO_PROXY, or name an HTTP proxy in HTTPS_PROXY.`),
    ];
  }
  return [
    'connection-proxy',
    `the request goes to the proxy${proxy ? ` ${proxy}` : ''}, which does not pass it on (${code})`,
    advice(`If ${splitHostPort(target).host} needs no proxy, add it to NO_PROXY. Otherwise check HTTPS_PROXY.`),
  ];
}

function ofDns({ target, code }: ConnectionError): Explanation {
  const { host } = splitHostPort(target);
  const unknown = code === 'ENOTFOUND' || code === 'ENODATA';
  return [
    'connection-dns',
    unknown ? `DNS does not know the name ${host}` : `no DNS server answers for the name ${host}`,
    advice(`${unknown ? 'Create its DNS record' : 'Check /etc/resolv.conf'}, or add ${host} to /etc/hosts.`),
    { kind: 'inspect', argv: ['getent', 'hosts', host] },
  ];
}

function ofSocket(error: ConnectionError): Explanation {
  switch (error.code) {
    case 'ENOENT':
    case 'ECONNREFUSED':
      return ['connection-refused', 'nothing listens on that socket', advice('Start its server, or correct the path.')];
    case 'EACCES':
    case 'EPERM':
      return ['connection-blocked', 'this user may not open that socket', advice('Run as root.')];
    default:
      return ofUnknown(error);
  }
}

function ofConnect(error: ConnectionError): Explanation {
  const { host, port } = splitHostPort(error.target);
  switch (error.code) {
    case 'ECONNREFUSED':
      return [
        'connection-refused',
        'the connection is refused, so nothing listens on that port yet',
        advice(`Check the address, and that the server or load balancer on ${host} has started.`),
      ];
    case 'ETIMEDOUT':
      return [
        'connection-silent',
        'there is no answer at all, so a firewall drops the packets or the machine is off',
        advice(`Allow TCP port ${port} to ${host} in the firewalls of both hosts and between them.`),
      ];
    case 'EHOSTUNREACH':
    case 'EHOSTDOWN':
      return [
        'connection-no-route',
        'there is no route to the host, so no machine has that address or a firewall rejects it',
        advice(`Check the address, and that the machine or load balancer that should have ${host} is up.`),
      ];
    case 'ENETUNREACH':
    case 'EADDRNOTAVAIL':
      return [
        'connection-no-route',
        'this host has no route to that network',
        advice(`Check the address, or add a route to ${host}.`),
        { kind: 'inspect', argv: ['ip', 'route', 'get', host] },
      ];
    case 'EACCES':
    case 'EPERM':
      return [
        'connection-blocked',
        'a firewall rule or security policy on this host blocks it',
        advice(`Allow outgoing TCP to port ${port} of ${host}.`),
      ];
    default:
      return ofUnknown(error);
  }
}

function ofTls({ code, target }: ConnectionError): Explanation {
  const { host } = splitHostPort(target);
  if (code === 'CERT_NOT_YET_VALID') {
    return [
      'tls-clock-behind',
      'its certificate is not valid yet, so the clock of this host is behind',
      advice('Set the clock of this host, and keep it set with NTP.'),
      SHOW_DATE,
    ];
  }
  if (code === 'CERT_HAS_EXPIRED') {
    return [
      'tls-expired',
      'its certificate has expired, or the clock of this host is ahead',
      advice('Check the clock. If it is right, renew the certificates on that server: nodeboot certs renew all.'),
      SHOW_DATE,
    ];
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return [
      'tls-wrong-name',
      `its TLS certificate is not valid for ${host}`,
      advice(`Use a name that the certificate has, or add ${host} to it (for the API server, apiServer.certSANs).`),
    ];
  }
  if (UNTRUSTED.test(code)) {
    return [
      'tls-untrusted',
      'its TLS certificate is not signed by the expected authority',
      advice('Check that the address leads to this cluster, and that a load balancer in between passes TCP through.'),
    ];
  }
  if (/ALERT_(\w*CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return [
      'tls-failed',
      'it turns down the client certificate',
      advice('Check that the client certificate is from this cluster and has not expired.'),
    ];
  }
  return [
    'tls-failed',
    /WRONG_VERSION_NUMBER|PACKET_LENGTH|EPROTO/.test(code) ? 'what listens there does not speak TLS' : 'TLS fails',
    advice('Check the port, and that a load balancer in between passes TCP through.'),
  ];
}

function ofUnknown({ code }: ConnectionError): Explanation {
  return ['connection-failed', `the connection fails with ${code}`];
}
