import * as z from 'zod';
import { familyOf, scopeOf } from '../../model/addresses.ts';
import { absolutePath, duration, durationOf, fields, flag, text, words } from './values.ts';

const manifest = text.refine(
  (value) => !/^https?:\/\/([^/]*@|.*\?)/.test(value),
  'must be a file, or a URL with no password or query, since the cluster stores it',
);

const KEEP = 'must be a whole number from 1';

export const nodebootSchema = fields({
  podNetwork: z.union([
    text.regex(/^(none|bridge)$/, 'must be none, bridge, or {manifests: [FILE or URL]}'),
    z.strictObject({ manifests: z.array(manifest) }),
  ]),
  virtualAddress: text
    .refine(
      (value) => familyOf(value) === 4 && scopeOf(value) === 'global',
      "must be an unused IPv4 address on the control planes' network, with no prefix length or port",
    )
    .describe('keepalived holds it on one healthy control plane. It is the default controlPlaneEndpoint.'),
  backups: fields({
    every: duration.refine((value) => (durationOf(value) ?? Infinity) >= 60_000, 'must be at least 1m'),
    keep: z.number().int(KEEP).min(1, KEEP),
    directory: absolutePath,
    command: words.describe("It gets each archive's path as its last argument, to copy it away."),
  }).describe('Each control plane takes and verifies a backup regularly. `backups: {}` has the defaults.'),
  renewCertificates: flag.describe("Renew the control planes' certificates when half of their life is over."),
  approveKubeletCertificates: flag.describe("Have the cluster's CA sign the certificates that kubelets serve."),
  encryptSecrets: flag.describe('Encrypt Secrets in etcd. It cannot be turned off again.'),
});
