import type { FindingDefinitions } from './definition.ts';

export const connectionFindings = {
  'connection-dns': {
    title: 'A name does not resolve',
    explanation: 'DNS has no address for the name, or no DNS server responds. A new record can take time to appear.',
    fix: 'Check the spelling and `/etc/resolv.conf`. Create the record, or add the name to `/etc/hosts`.',
    symptoms: ['no such host'],
  },
  'connection-refused': {
    title: 'A connection is refused',
    explanation:
      'The server or its load balancer is not running, the port is wrong, or a firewall rejects the connection.',
    fix: 'Start the server or the load balancer, or correct the address.',
    symptoms: [
      'connection refused',
      'was refused - did you specify the right host or port?',
      "couldn't validate the identity of the API Server",
    ],
  },
  'connection-silent': {
    title: 'A connection times out',
    explanation:
      "A firewall or security group drops the packets, or the machine is off. Some load balancers also cannot route a backend's traffic back to itself.",
    fix: 'Open port 6443 on control-plane nodes, 10250 on every node, and 2379-2380 between control-plane nodes.',
    symptoms: ['i/o timeout', 'Client.Timeout exceeded', "couldn't validate the identity of the API Server"],
  },
  'connection-no-route': {
    title: 'There is no route to an address',
    explanation:
      'No machine on the local network has the address, this host has no route to its network, or a firewall prohibits it.',
    fix: 'Correct the address, bring up the machine or virtual IP, or add a route.',
    symptoms: ['no route to host', 'network is unreachable'],
  },
  'connection-blocked': {
    title: 'This host blocks a connection',
    explanation: 'A local firewall rule or security policy blocks it, or this user cannot open the socket.',
    fix: "Run as root, and allow the connection in this host's firewall.",
  },
  'connection-proxy': {
    title: 'A connection through a proxy fails',
    explanation:
      '`HTTPS_PROXY` applies to the address, and the proxy is down, needs credentials or cannot reach it. Cluster traffic should rarely use a proxy.',
    fix: 'Add the address to `NO_PROXY`, or correct the proxy variables.',
    symptoms: ['proxyconnect'],
  },
  'connection-closed': {
    title: 'A connection is accepted and then closed',
    explanation: 'A load balancer has no healthy backend, or the server is starting, stopping or overloaded.',
    fix: 'Check that the server is running, and that the load balancer passes TCP through to the control-plane nodes.',
    symptoms: ['connection reset by peer'],
  },
  'tls-untrusted': {
    title: "A server's certificate is signed by an unknown CA",
    explanation:
      'The address leads to another cluster, a recreated cluster, or a load balancer or proxy that terminates TLS.',
    fix: 'Check the address. Use TCP passthrough on load balancers, and replace kubeconfigs from an earlier cluster.',
    symptoms: ['x509: certificate signed by unknown authority', 'crypto/rsa: verification error'],
  },
  'tls-wrong-name': {
    title: 'A certificate is not valid for the requested name',
    explanation: "The name or address is not among the certificate's subject alternative names.",
    fix: 'Use a name that the certificate has, or add this one to `apiServer.certSANs` and run `nodeboot reconfigure`.',
    symptoms: ['x509: certificate is valid for'],
  },
  'tls-expired': {
    title: "A server's certificate has expired",
    explanation: 'It has expired, or the clock of the host that checks it is ahead.',
    fix: 'Check the date on both hosts. If it is right, run `nodeboot certs renew all` on the server.',
    symptoms: ['x509: certificate has expired or is not yet valid'],
  },
  'tls-clock-behind': {
    title: 'A certificate is not valid yet',
    explanation: "This host's clock is behind the clock of the host that issued the certificate.",
    fix: 'Synchronize both clocks with NTP.',
    symptoms: ['x509: certificate has expired or is not yet valid'],
  },
  'tls-failed': {
    title: 'The TLS handshake fails',
    explanation: 'The server does not use TLS on this port, or rejects the client certificate.',
    fix: 'Check the port, and that the client certificate is from this cluster and has not expired.',
    symptoms: ['first record does not look like a TLS handshake'],
  },
  'connection-failed': {
    title: 'A connection fails for another reason',
    explanation: "The evidence shows the system's error.",
    fix: 'Try to connect to the address manually from this host.',
  },
} satisfies FindingDefinitions;
