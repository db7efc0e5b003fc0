import * as z from 'zod';
import { taint } from './node.ts';
import * as value from './values.ts';
import { fields } from './values.ts';

const upgradeKubelet = value.text.describe(
  "A shell command that installs the kubelet's package at $KUBERNETES_VERSION, such as 1.34.3.",
);

const host = fields({
  name: value.dnsName.describe("The Node's name. By default, the host's."),
  address: value.address.describe("The node's address. By default, that of the default route."),
  labels: z.record(value.text, value.text.refine(value.isLabelValue, 'must be at most 63 letters, digits, -, _ and .')),
  taints: z.array(taint).describe("They replace a control plane's default taint. Write [] for none."),
  initSystem: value.text.describe("As --init-system takes it. An adapter's file must be on the host."),
  upgradeKubelet,
}).extend({
  ssh: value.text
    .regex(/^[\w[][\w.@:%/[\]+-]*$/, 'must be a destination such as root@192.0.2.11, or a Host of your ssh_config')
    .refine((text) => !/^[^:]*:\d+$/.test(text), 'must start with ssh:// to have a port'),
  role: z.enum(['control-plane', 'worker']),
});

export const hostsSchema = fields({
  install: z
    .union([
      value.flag,
      fields({
        bundle: value.text.describe('A bundle on this machine, which is copied to the hosts.'),
        mirror: value.text.regex(/^https?:\/\/[^@]+$/, 'must be a URL with no password'),
        checksums: value.text.regex(/^(mirror|https?:\/\/[^@]+)$/, 'must be mirror, or a URL with no password'),
      }),
    ])
    .describe('Install the programs that a host lacks.'),
  upgradeKubelet,
  batchSize: z
    .number()
    .int('must be a whole number')
    .min(1, 'must be at least 1')
    .describe('How many workers are changed at once. By default, a tenth of them.'),
  drain: fields({
    timeout: value.positiveDuration.describe('By default, 5m.'),
    deleteEmptyDirData: value.flag.describe('Also evict pods that have an emptyDir volume, whose data is then lost.'),
    force: value.flag.describe('Also evict pods that no controller would create again.'),
  }),
  hosts: z.array(host),
});

export type HostsDocument = z.infer<typeof hostsSchema>;
export type HostEntry = z.infer<typeof host>;
