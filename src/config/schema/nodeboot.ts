import * as z from 'zod';
import { familyOf, scopeOf } from '../../model/addresses.ts';
import { fields, text } from './values.ts';

const manifest = text.refine(
  (value) => !/^https?:\/\/([^/]*@|.*\?)/.test(value),
  'must be a file, or a URL with no password or query, since the cluster stores it',
);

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
});
