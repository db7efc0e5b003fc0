import type { FindingId } from '../../model/findings/catalog.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { DiagnosisContext } from '../components/context.ts';

/** A rule never decides that something has failed, nor what to quote. It adds a sharper id and a remedy. */
interface Rule {
  /** The id of the findings that it is for, unless it is for all. */
  about?: FindingId;
  shape: RegExp;
  id?: FindingId;
  /** `found` is the shape's first group. */
  remedies(found: string, scene: DiagnosisContext): Remedy[] | Promise<Remedy[]>;
}

const UNKNOWN_FLAG = /unknown (?:shorthand )?flag|flag provided but not defined/;
const flagIsGone = (): Remedy[] => [advice('This version has no such flag: it was removed, or is misspelt.')];

const RULES: Rule[] = [
  { about: 'kubelet-exits', shape: UNKNOWN_FLAG, id: 'kubelet-unknown-flag', remedies: flagIsGone },
  { about: 'component-exits', shape: UNKNOWN_FLAG, id: 'component-unknown-flag', remedies: flagIsGone },
  {
    shape: /labels specified with --node-labels: \[([^\s\]]+)/,
    id: 'kubelet-label-refused',
    remedies: (label, { nodeName }) => [
      command(
        'A kubelet may not give itself this label. Set it from a control plane once the node has joined:',
        'kubectl',
        'label',
        'node',
        nodeName,
        `${label}=`,
      ),
    ],
  },
  {
    shape: /expected 1 certificate, found/,
    remedies: () => [
      advice(
        'The controller manager signs only with a file that holds one certificate. Take the rest of the chain out of ca.crt, or give it a file with the first alone as cluster-signing-cert-file.',
      ),
    ],
  },
  { shape: /running with swap on/, remedies: () => [{ kind: 'disable-swap' }] },
  {
    shape: /\/dev\/kmsg/,
    remedies: () => [advice('The kubelet needs /dev/kmsg. In a container, have its owner pass the device in.')],
  },
  {
    shape: /systemd not running on this host|expected cgroupsPath to be of format/,
    remedies: (_found, { init }) => [
      advice(
        `The cgroup drivers disagree. Under ${init.title}, set the kubelet's and the runtime's to ${init.cgroupDriver}.`,
      ),
    ],
  },
  {
    shape: /cgroup subsystems? not mounted|mountpoint for \w+ not found/i,
    remedies: () => [{ kind: 'mount-cgroups' }],
  },
  { shape: /not a shared (or slave )?mount/, remedies: () => [{ kind: 'share-mounts' }] },
  {
    shape: /invalid kernel flag: (\S+),/,
    remedies: (key) => [advice(`Give the sysctl ${key.replaceAll('/', '.')} the value that the kubelet expects.`)],
  },
  {
    shape: /bootstrap client certificate.{0,80} expired|bootstrap-kubelet\.conf: no such file/,
    remedies: () => [
      advice('The kubelet has no valid client certificate. On a worker, run nodeboot join again with a new token.'),
    ],
  },
  {
    shape: /:(\d+): bind: address already in use/,
    id: 'component-port-taken',
    remedies: (port) => [
      advice(`Stop the program that listens on port ${port}, or choose another port.`),
      { kind: 'inspect', argv: ['ss', '-ltnp', `sport = :${port}`] },
    ],
  },
  {
    shape: /listen tcp \[?([^\s\]]+?)\]?:\d+: bind: cannot assign requested address/,
    id: 'component-address-missing',
    remedies: (address) => [
      advice(`No interface of this host has ${address}. Use a local address; one behind NAT belongs in certSANs.`),
    ],
  },
  {
    about: 'component-exits',
    shape: /(?:open|stat) (\/[^\s:]+): no such file or directory/,
    id: 'component-file-missing',
    remedies: async (path, { host }) => [
      advice(
        (await host.files.exists(path).catch(() => false))
          ? `${path} is on the host but is not mounted into the pod: add it to the component's extraVolumes.`
          : `${path} is not on the host either. Create it, and see that the component's extraVolumes mount it.`,
      ),
    ],
  },
  {
    shape: /hostPath type check failed: (\S+)/,
    remedies: (path) => [advice(`Create ${path}, or give the volume the pathType that suits it.`)],
  },
  {
    shape: /mask size of cluster CIDR/,
    remedies: () => [
      advice('The pod subnet must be at least as large as the range that each node gets, /24 by default.'),
    ],
  },
  {
    shape: /x509: certificate has expired or is not yet valid/,
    remedies: () => [advice('Check the clock. If it is right, run nodeboot certs renew all.')],
  },
  { shape: /no space left on device|database space exceeded/, remedies: () => [advice('Make room on the disk.')] },
  { shape: /\bOOMKilled\b/, remedies: () => [advice('Raise its memory limit, or give the host more memory.')] },
  { shape: /exec format error/, remedies: () => [advice('The program was built for another CPU architecture.')] },
];

export async function recognise(
  scene: DiagnosisContext,
  general: FindingId,
  words: string,
): Promise<{ id?: FindingId; remedies: Remedy[] }> {
  const rule = RULES.find(({ about = general, shape }) => about === general && shape.test(words));
  return { id: rule?.id, remedies: (await rule?.remedies(rule.shape.exec(words)?.[1] ?? '', scene)) ?? [] };
}
