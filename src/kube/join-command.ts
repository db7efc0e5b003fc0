import { joinHostPort, splitHostPort } from '../model/addresses.ts';
import { publicKeyPin, readCertificates } from '../pki/certificate.ts';
import type { ClusterInfo } from './cluster-info.ts';

/** With a certificate key, the command for a control plane. */
export function joinCommand(join: ClusterInfo & { token: string; certificateKey?: string }): string[] {
  const { host, port = 443 } = splitHostPort(new URL(join.server).host);
  const pins = readCertificates(join.ca).flatMap((ca) => ['--discovery-token-ca-cert-hash', publicKeyPin(ca)]);
  const controlPlane = join.certificateKey ? ['--control-plane', '--certificate-key', join.certificateKey] : [];
  return ['nodeboot', 'join', joinHostPort(host, port), '--token', join.token, ...pins, ...controlPlane];
}
