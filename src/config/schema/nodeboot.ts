import * as z from 'zod';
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
});
