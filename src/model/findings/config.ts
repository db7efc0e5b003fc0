import type { FindingDefinitions } from './definition.ts';

export const configFindings = {
  'config-unreadable': {
    title: 'The configuration file cannot be read',
    explanation: 'It is missing, is not text, or exceeds a limit: 1 MiB, 64 levels of nesting, or too many aliases.',
    fix: 'Give `--config` the path of a YAML or JSON file, or `-` for standard input.',
    symptoms: ['unable to read config from'],
  },
  'config-syntax': {
    title: 'The configuration is not valid YAML',
    explanation: 'The usual causes are a tab in the indentation, an unclosed quote and a duplicate key.',
    fix: 'Correct the line that the finding names, or the one before it. Separate documents with `---`.',
    symptoms: ['error converting YAML to JSON'],
  },
  'config-document': {
    title: 'A document is unknown, missing or duplicated',
    explanation: 'Each document needs the `apiVersion` and `kind` of a kubeadm, kubelet or kube-proxy configuration.',
    fix: 'Compare the file with `nodeboot config print init-defaults` or `join-defaults`.',
  },
  'config-unknown-field': {
    title: 'The configuration has an unknown field',
    explanation:
      "A misspelled or misplaced field would have no effect, so nodeboot rejects it. In the kubelet's and kube-proxy's documents, one that resembles no known field is passed on with a warning.",
    fix: 'Rename or move the field as the finding suggests. `nodeboot config schema` lists every field.',
    symptoms: ['unknown field'],
  },
  'config-invalid-value': {
    title: 'A configuration value is invalid',
    explanation: 'A field or flag is malformed or missing, or conflicts with another. Nothing was changed.',
    fix: 'Correct the value that the finding names. `nodeboot config validate --config FILE` checks a file on any machine.',
  },
  'config-unsupported': {
    title: 'A setting is not supported',
    explanation: 'nodeboot rejects the few settings that it does not implement, rather than ignore them.',
    fix: 'Remove the setting, or choose a supported value. The configuration page of the manual lists them.',
  },
  'config-old-version': {
    title: 'The configuration uses an old API version',
    explanation: 'v1beta2 and v1beta3 documents are converted to v1beta4 when they are read.',
    fix: 'Run `nodeboot config migrate --old-config OLD --new-config NEW`.',
    symptoms: ['your configuration file uses a deprecated API spec', 'your configuration file uses an old API spec'],
  },
  'config-slip': {
    title: 'A value has the wrong form, and was corrected',
    explanation: 'It has only one possible meaning, so nodeboot continues. kubeadm may reject the same file.',
    fix: 'Write it as the finding shows, or rewrite the file with `nodeboot config migrate`.',
  },
  'token-public': {
    title: 'The token is the public example token',
    explanation:
      "It appears in kubeadm's printed defaults and in many guides, so anyone could join the cluster with it.",
    fix: 'Omit the token to get a random one. To join, use one from `nodeboot token create`.',
  },
  'config-no-effect': {
    title: 'A setting has no effect on this command',
    explanation:
      'It applies to another command or kind of node, or another setting overrides it. It is an error if a node meant as a control plane would join as a worker.',
    fix: 'Remove it, or move it as the finding suggests.',
  },
  'config-placeholder': {
    title: 'The configuration contains a placeholder',
    explanation: 'The address 1.2.3.4 is only an example.',
    fix: 'Remove the field to use the default, or set a real value.',
  },
  'config-subnets': {
    title: 'The address ranges conflict',
    explanation:
      "Overlapping ranges can give a pod the address of a Service or a node. Also, the API server's address must be of the same IP family as the first Service range.",
    fix: 'Before you create the cluster, choose ranges that overlap neither each other nor the nodes.',
  },
  'config-node-specific': {
    title: 'A cluster-wide setting has a node-specific value',
    explanation:
      'ClusterConfiguration, KubeletConfiguration and KubeProxyConfiguration are stored in the cluster, and apply to every node that joins. A value that would break those nodes is refused.',
    fix: 'Use `localAPIEndpoint`, `nodeRegistration.kubeletExtraArgs` or a patch, which apply to one node.',
  },
  'config-harmful': {
    title: 'A setting is valid but known to cause problems',
    explanation: 'nodeboot applies it. The finding describes the likely effect.',
    fix: 'Change the setting as the finding suggests, unless you have handled the effect another way.',
  },
  'cri-socket-ambiguous': {
    title: 'More than one container runtime is running',
    explanation: 'nodeboot looks for the sockets of containerd, CRI-O and cri-dockerd, and found several.',
    fix: 'Choose one with `--cri-socket` or `nodeRegistration.criSocket`.',
    symptoms: ['found multiple CRI endpoints'],
  },
} satisfies FindingDefinitions;
