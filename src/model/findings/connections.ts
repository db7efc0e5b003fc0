import type { FindingDefinitions } from './definition.ts';

export const connectionFindings = {
  'connection-dns': {
    title: 'A name does not resolve',
    explanation: 'DNS has no address for the name, or no DNS server answers. A record that is new can take a while.',
    fix: 'Check the spelling and `/etc/resolv.conf`. Create the record, or add the name to `/etc/hosts`.',
  },
  'connection-refused': {
    title: 'Nothing listens at an address',
    explanation:
      'The machine is there and turns the connection down: the server or its load balancer has not started, the port is wrong, or a firewall rejects it.',
    fix: 'Start the server or the load balancer, or correct the address.',
  },
  'connection-silent': {
    title: 'An address does not answer at all',
    explanation:
      'Packets go out and nothing comes back. A firewall or security group drops them, or the machine is off. A load balancer may also be unable to send a backend its own traffic.',
    fix: 'Open 6443 to the control planes, 10250 to every node, and 2379-2380 between control planes.',
  },
  'connection-no-route': {
    title: 'There is no route to an address',
    explanation:
      'No machine on the local network has the address, this host has no route to its network, or a firewall answers that it is prohibited.',
    fix: 'Correct the address, bring up the machine or virtual address that should have it, or add a route.',
  },
  'connection-blocked': {
    title: 'This host forbids a connection',
    explanation: 'A local packet rule or security policy stops it, or this user may not open the socket.',
    fix: 'Run as root, and allow the connection in the firewall of this host.',
  },
  'connection-proxy': {
    title: 'A proxy is in the way',
    explanation:
      '`HTTPS_PROXY` applies to the address, and the proxy is down, wants credentials or cannot reach it. Traffic within a cluster should seldom pass through a proxy.',
    fix: 'Add the address to `NO_PROXY`, or mend the proxy variables.',
  },
  'connection-closed': {
    title: 'A connection is accepted and then dropped',
    explanation:
      'A load balancer with no healthy backend does this, and so does a server that is starting, stopping or overloaded.',
    fix: 'Check that the load balancer lists the control planes and passes TCP through, and that the server runs.',
  },
  'tls-untrusted': {
    title: 'A server shows a certificate from another authority',
    explanation:
      'The address leads to another cluster, to a cluster that was made anew, or to a load balancer or proxy that ends TLS itself.',
    fix: 'Check the address. Have load balancers pass TCP through, and replace kubeconfigs that are from an earlier cluster.',
  },
  'tls-wrong-name': {
    title: 'A certificate lacks the name that was dialled',
    explanation: 'The server is trusted, but the name or address is not among those in its certificate.',
    fix: 'Use a name that the certificate has, or add this one to `apiServer.certSANs` and make the certificate again.',
  },
  'tls-expired': {
    title: 'A certificate is past its end',
    explanation: 'It has expired, or the clock of the host that checks it is ahead.',
    fix: 'Check the date on both hosts. If it is right, run `nodeboot certs renew all` where the certificate is.',
  },
  'tls-clock-behind': {
    title: 'A certificate is not valid yet',
    explanation: 'The clock of this host is behind that of the host that made the certificate.',
    fix: 'Set the clocks of both hosts, and keep them set with NTP.',
  },
  'tls-failed': {
    title: 'The TLS handshake fails',
    explanation: 'What listens there does not speak TLS, or turns down the client certificate.',
    fix: 'Check the port, and that the client certificate is from this cluster and has not expired.',
  },
  'connection-failed': {
    title: 'A connection fails for another reason',
    explanation: 'The evidence holds the error as the system gave it.',
    fix: 'Try the address by hand from this host.',
  },
} satisfies FindingDefinitions;
