import { joinHostPort, splitHostPort } from '../model/addresses.ts';
import { pinsOf } from '../pki/certificate.ts';
import type { ClusterInfo } from './cluster-info.ts';

/** What a host needs to join, under the names that `--json` gives it. */
export interface JoinFields {
  endpoint: string;
  token: string;
  caCertHashes: string[];
  certificateKey?: string;
}

export function joinFields({ server, ca }: ClusterInfo, token: string): JoinFields {
  const { host, port = 443 } = splitHostPort(new URL(server).host);
  return { endpoint: joinHostPort(host, port), token, caCertHashes: pinsOf(ca) };
}

/** The words after the program's name. With a certificate key, those for a control plane. */
export function joinArguments({ endpoint, token, caCertHashes, certificateKey }: JoinFields): string[] {
  const pins = caCertHashes.flatMap((hash) => ['--discovery-token-ca-cert-hash', hash]);
  const controlPlane = certificateKey ? ['--control-plane', '--certificate-key', certificateKey] : [];
  return ['join', endpoint, '--token', token, ...pins, ...controlPlane];
}
