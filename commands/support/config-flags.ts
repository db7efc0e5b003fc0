// kubeadm's flags that set a field of the configuration. None has a default here, so that a flag that was left
// out leaves the file's value alone. Their values are checked in src/config, by the same rules as the file's.
import { Flags, type Interfaces } from '@oclif/core';

function one(helpValue: string, description: string): Interfaces.OptionFlag<string | undefined> {
  // Standard input is for the configuration reader, which has limits and knows encodings.
  return Flags.string({ helpValue, description, allowStdin: false });
}

/** Takes a list with commas, and may be repeated. */
export function many(helpValue: string, description: string): Interfaces.OptionFlag<string[] | undefined> {
  return Flags.string({ helpValue: `${helpValue},...`, description, multiple: true, multipleNonGreedy: true });
}

/** The `--NAME-file` form of a flag that takes a secret. */
export function secretFileFlag(name: string): Interfaces.OptionFlag<string | undefined> {
  const description = `Read --${name} from a file, or with - from standard input.`;
  return Flags.string({ helpValue: 'FILE', description, allowStdin: false, exclusive: [name] });
}

/** Not `many`, since a URL may have a comma. */
export function podNetworkFlag(summary: string): Interfaces.OptionFlag<string[] | undefined> {
  const description = `${summary} Repeat it for several files.`;
  return Flags.string({
    helpValue: 'bridge|FILE|URL',
    description,
    multiple: true,
    multipleNonGreedy: true,
    allowStdin: false,
  });
}

/** For commands whose argument is a token. */
export const tokenFileFlag = one('FILE', 'Read the token from a file, or with - from standard input.');

export const configFlag = one('FILE', 'A kubeadm configuration file, or - for standard input. Flags override it.');

const commonFlags = {
  config: configFlag,
  'cri-socket': one('SOCKET', "The container runtime's socket. By default, it is detected."),
  'ignore-preflight-errors': many('CHECK', 'Checks whose errors become warnings, or "all".'),
  'skip-phases': many('PHASE', 'Phases to skip.'),
};

const nodeFlags = {
  ...commonFlags,
  'apiserver-advertise-address': one('IP', "This API server's address. By default, that of the default route."),
  'apiserver-bind-port': one('PORT', "This API server's port. By default, 6443."),
  'certificate-key': one(
    'KEY',
    'The key that encrypts the certificates that control planes share: 64 hexadecimal digits.',
  ),
  'certificate-key-file': secretFileFlag('certificate-key'),
  'node-ip': one('IP[,IP]', "This node's address, for the kubelet and for the API server if it has one."),
  'node-name': one('NAME', "The Node's name. By default, the host's."),
  patches: one('DIR', 'A directory of patches, named target[suffix][+strategic|merge|json].yaml or .json.'),
};

/** Those that decide which images a cluster runs. */
export const imageFlags = {
  config: configFlag,
  'feature-gates': many('NAME=BOOL', "kubeadm's feature gates."),
  'image-repository': one('REGISTRY', 'Where to pull images from.'),
  'kubernetes-version': one(
    'VERSION',
    "The control plane's version. By default, the bundle's, or else the installed kubelet's.",
  ),
};

export const initConfigFlags = {
  ...nodeFlags,
  ...imageFlags,
  'apiserver-cert-extra-sans': many('NAME', "More names and addresses for the API server's certificate."),
  'apiserver-extra-args': many('NAME=VALUE', 'More flags for the API server.'),
  'cert-dir': one('DIR', 'Where to keep certificates. By default, /etc/kubernetes/pki.'),
  'control-plane-endpoint': one(
    'HOST[:PORT]',
    'A stable address for the API. Required for more than one control plane.',
  ),
  'controller-manager-extra-args': many('NAME=VALUE', 'More flags for the controller manager.'),
  'pod-network': podNetworkFlag(
    "The pod network: bridge, for a cluster of one node, or a CNI add-on's manifests. By default, none.",
  ),
  'pod-network-cidr': one('CIDR[,CIDR]', 'The range for pods. Each node is allocated a part of it.'),
  'scheduler-extra-args': many('NAME=VALUE', 'More flags for the scheduler.'),
  'service-cidr': one('CIDR[,CIDR]', 'The range for Services. By default, 10.96.0.0/12.'),
  'service-dns-domain': one('DOMAIN', 'The domain of Services. By default, cluster.local.'),
  token: one('TOKEN', 'The token with which nodes join. By default, a random one.'),
  'token-file': secretFileFlag('token'),
  'token-ttl': one('DURATION', 'How long the token is valid; 0 means that it never expires. By default, 24h.'),
  'virtual-address': one(
    'IP',
    'An unused address that keepalived holds on one healthy control plane, as the control-plane endpoint.',
  ),
};

export const joinConfigFlags = {
  ...nodeFlags,
  'control-plane': Flags.boolean({ allowNo: true, description: 'Join as a control plane.' }),
  'discovery-file': one('FILE|URL', "A kubeconfig with the cluster's address and CA, instead of a discovery token."),
  'discovery-token': one('TOKEN', 'The token with which to verify cluster-info.'),
  'discovery-token-ca-cert-hash': many('sha256:HEX', "The hash that the public key of the cluster's CA must match."),
  'discovery-token-file': secretFileFlag('discovery-token'),
  'discovery-token-unsafe-skip-ca-verification': Flags.boolean({
    allowNo: true,
    description: 'Join without verifying the CA against a hash.',
  }),
  'node-labels': many('KEY=VALUE', "Labels for the Node, as the kubelet's flag of that name."),
  'node-taints': many('KEY[=VALUE]:EFFECT', 'Taints for the Node, added to those that it would have.'),
  'tls-bootstrap-token': one('TOKEN', "The token for the kubelet's TLS bootstrap."),
  'tls-bootstrap-token-file': secretFileFlag('tls-bootstrap-token'),
  token: one('TOKEN', 'Sets both --discovery-token and --tls-bootstrap-token.'),
  'token-file': secretFileFlag('token'),
};

export const upgradeConfigFlags = {
  config: configFlag,
  'etcd-upgrade': Flags.boolean({ allowNo: true, description: 'Upgrade etcd too. By default, true.' }),
  'ignore-preflight-errors': commonFlags['ignore-preflight-errors'],
};

/** For the steps of an upgrade that change the node. */
export const upgradeChangeFlags = {
  'certificate-renewal': Flags.boolean({
    allowNo: true,
    description: "Renew the control plane's certificates. By default, true.",
  }),
  patches: nodeFlags.patches,
  'skip-phases': commonFlags['skip-phases'],
};

/** For the steps of an upgrade that choose its version. */
export const upgradeVersionFlags = {
  'allow-experimental-upgrades': Flags.boolean({
    allowNo: true,
    description: 'Allow alpha and beta versions, and release candidates.',
  }),
  'allow-release-candidate-upgrades': Flags.boolean({ allowNo: true, description: 'Allow release candidates.' }),
  'print-config': Flags.boolean({
    allowNo: true,
    description: 'Print the ClusterConfiguration that the upgrade uses.',
  }),
};

export const resetConfigFlags = {
  ...commonFlags,
  'cert-dir': one('DIR', "The certificates directory, if it cannot be found from the node's files."),
  'cleanup-tmp-dir': Flags.boolean({ allowNo: true, description: 'Also empty /etc/kubernetes/tmp.' }),
};
