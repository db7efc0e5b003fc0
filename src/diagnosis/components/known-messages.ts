import type { FindingId } from '../../model/findings/catalog.ts';
import { advice, command, inspect, type Remedy } from '../../model/remedy.ts';
import type { DiagnosisContext } from './context.ts';

/** A rule only adds a more specific id and remedies. It never decides that something has failed. */
interface Rule {
  /** The id of the findings that it is for, unless it is for all. */
  about?: FindingId;
  pattern: RegExp;
  id?: FindingId;
  /** `found` is the pattern's first group. A string is advice. */
  fix: Fix | ((found: string, context: DiagnosisContext) => Fix | Promise<Fix>);
}

type Fix = string | Remedy[];

const UNKNOWN_FLAG = /unknown (?:shorthand )?flag|flag provided but not defined/;
const NO_SUCH_FLAG = 'This version has no such flag: it was removed, or is misspelled.';

const RULES: Rule[] = [
  { about: 'kubelet-exits', pattern: UNKNOWN_FLAG, id: 'kubelet-unknown-flag', fix: NO_SUCH_FLAG },
  { about: 'component-exits', pattern: UNKNOWN_FLAG, id: 'component-unknown-flag', fix: NO_SUCH_FLAG },
  {
    pattern: /labels specified with --node-labels: \[([^\s\]]+)/,
    id: 'kubelet-label-refused',
    fix(label, { nodeName }) {
      const text =
        'The kubelet is not allowed to set this label. Set it from a control-plane node after this node has joined:';
      return [command(text, 'kubectl', 'label', 'node', nodeName, `${label}=`)];
    },
  },
  {
    pattern: /expected 1 certificate, found/,
    fix: 'The controller manager needs a signing file with exactly one certificate. Remove the rest of the chain from ca.crt, or set cluster-signing-cert-file to a file with only the first.',
  },
  {
    about: 'kubelet-exits',
    pattern: /open \/var\/lib\/kubelet\/config\.yaml: no such file/,
    fix: [command("Write it again from the cluster's settings:", 'nodeboot', 'reconfigure')],
  },
  { pattern: /running with swap on/, fix: [{ kind: 'disable-swap' }] },
  {
    pattern: /\/dev\/kmsg/,
    fix: 'The kubelet needs /dev/kmsg. In a container, pass the device in from the host.',
  },
  {
    pattern: /systemd not running on this host|expected cgroupsPath to be of format/,
    fix: (_found, { init }) =>
      `The cgroup drivers differ. Under ${init.title}, set the kubelet's and the runtime's to ${init.cgroupDriver}.`,
  },
  {
    pattern: /cgroup subsystems? not mounted|mountpoint for \w+ not found/i,
    fix: [{ kind: 'mount-cgroups' }],
  },
  { pattern: /not a shared (or slave )?mount/, fix: [{ kind: 'share-mounts' }] },
  {
    pattern: /invalid kernel flag: (\S+),/,
    fix: (key) => `Set the sysctl ${key.replaceAll('/', '.')} to the value that the kubelet expects.`,
  },
  {
    pattern: /bootstrap client certificate.{0,80} expired|bootstrap-kubelet\.conf: no such file/,
    fix: 'The kubelet has no valid client certificate. On a worker, run nodeboot join again with a new token.',
  },
  {
    pattern: /:(\d+): bind: address already in use/,
    id: 'component-port-taken',
    fix: (port) => [
      advice(`Stop the program that listens on port ${port}, or choose another port.`),
      inspect('ss', '-ltnp', `sport = :${port}`),
    ],
  },
  {
    pattern: /listen tcp \[?([^\s\]]+?)\]?:\d+: bind: cannot assign requested address/,
    id: 'component-address-missing',
    fix: (address) =>
      `No interface of this host has ${address}. Use a local address; one behind NAT belongs in certSANs.`,
  },
  {
    about: 'component-exits',
    pattern: /(?:open|stat) (\/[^\s:]+): no such file or directory/,
    id: 'component-file-missing',
    fix: async (path, { host }) =>
      (await host.files.exists(path).catch(() => false))
        ? `${path} is on the host but is not mounted into the pod: add it to the component's extraVolumes.`
        : `${path} does not exist on the host. Create it, and mount it with the component's extraVolumes.`,
  },
  {
    pattern: /hostPath type check failed: (\S+)/,
    fix: (path) => `Create ${path}, or correct the volume's pathType.`,
  },
  {
    pattern: /mask size of cluster CIDR/,
    fix: 'The pod subnet must be at least as large as the range that each node gets, /24 by default.',
  },
  {
    pattern: /x509: certificate has expired or is not yet valid/,
    fix: 'Check the clock. If it is right, run nodeboot certs renew all.',
  },
  {
    about: 'component-exits',
    pattern:
      /reading its database|crc mismatch|snap: snapshot file doesn't exist|failed to (find database snapshot|recover v3 backend|open database)|invalid database|wal: (file not found|max entry size)/,
    id: 'etcd-data-damaged',
    fix: () => [
      advice("etcd's data on this node is damaged. If other members are healthy, reset this node and join it again."),
      command('If it is the only member, restore a backup:', 'nodeboot', 'restore', 'FILE'),
    ],
  },
  {
    pattern: /member has been permanently removed/,
    fix: [command('It cannot return with its old data. Reset this node, and then join it again:', 'nodeboot', 'reset')],
  },
  {
    pattern: /database space exceeded/,
    fix: [command("etcd's database has reached its quota. For the fix:", 'nodeboot', 'doctor')],
  },
  { pattern: /no space left on device/, fix: 'Free up disk space.' },
  { pattern: /\bOOMKilled\b/, fix: 'Raise its memory limit, or give the host more memory.' },
  { pattern: /exec format error/, fix: 'The program was built for another CPU architecture.' },
];

export async function recognize(
  context: DiagnosisContext,
  general: FindingId,
  errorText: string,
): Promise<{ id?: FindingId; remedies: Remedy[] }> {
  const rule = RULES.find(({ about = general, pattern }) => about === general && pattern.test(errorText));
  if (!rule) return { remedies: [] };
  const fix =
    typeof rule.fix === 'function' ? await rule.fix(rule.pattern.exec(errorText)?.[1] ?? '', context) : rule.fix;
  return { id: rule.id, remedies: typeof fix === 'string' ? [advice(fix)] : fix };
}
