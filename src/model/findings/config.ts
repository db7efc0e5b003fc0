import type { FindingDefinitions } from './definition.ts';

export const configFindings = {
  'config-unreadable': {
    title: 'The configuration file cannot be read',
    explanation: 'It is missing, not text, or past a limit: 1 MiB, 64 levels of nesting, or aliases without end.',
    fix: 'Give `--config` the path of a YAML or JSON file, or `-` for standard input.',
  },
  'config-syntax': {
    title: 'The configuration is not valid YAML',
    explanation: 'The usual causes are a tab in the indentation, a quote left open, and a key that is given twice.',
    fix: 'Mend the line that the finding names, or the one before it. Separate documents with a line of `---`.',
  },
  'config-document': {
    title: 'A document is unknown, missing or given twice',
    explanation: 'Each document needs the `apiVersion` and `kind` of a kubeadm, kubelet or kube-proxy configuration.',
    fix: 'Compare the file with `nodeboot config print init-defaults` or `join-defaults`.',
  },
  'config-unknown-field': {
    title: 'The configuration has a key that does not exist',
    explanation: 'A misspelt or misplaced key would have no effect, so nodeboot refuses it.',
    fix: 'Rename or move the key as the finding suggests. `nodeboot config schema` lists every field.',
  },
  'config-invalid-value': {
    title: 'A value in the configuration cannot work',
    explanation: 'A field or flag is malformed, missing, or at odds with another. Nothing was done.',
    fix: 'Mend the value that the finding names. `nodeboot config validate --config FILE` checks a file on any machine.',
  },
  'config-unsupported': {
    title: 'The configuration asks for what nodeboot does not do',
    explanation: 'nodeboot never takes a setting and then ignores it. The few that it lacks are refused by name.',
    fix: 'Remove the setting, or choose a supported value. The configuration page of the manual lists them.',
  },
  'config-old-version': {
    title: 'The configuration uses an old version of the format',
    explanation: 'v1beta2 and v1beta3 documents are converted to v1beta4 as they are read.',
    fix: 'Run `nodeboot config migrate --old-config OLD --new-config NEW`.',
  },
  'config-slip': {
    title: 'A value is written in the wrong form, but has only one meaning',
    explanation: 'nodeboot goes on with that meaning. kubeadm may refuse the same file.',
    fix: 'Write it as the finding shows, or let `nodeboot config migrate` rewrite the file.',
  },
  'token-public': {
    title: 'The token is the public example',
    explanation: "kubeadm's printed defaults and many guides hold one token. Anyone could join a cluster that has it.",
    fix: 'Leave the token out to get a random one. To join, use one from `nodeboot token create`.',
  },
  'config-no-effect': {
    title: 'A setting has no effect on this command',
    explanation: 'It belongs to another command or kind of node, or another setting outranks it.',
    fix: 'Remove it, or move it to where the finding says.',
  },
  'config-placeholder': {
    title: 'The configuration still holds an example value',
    explanation: 'The address 1.2.3.4 is on no host.',
    fix: 'Remove the field, so that nodeboot finds or makes the value, or give your own.',
  },
  'config-subnets': {
    title: 'The address ranges are valid but do not fit together',
    explanation:
      'Overlapping ranges can give a pod the address of a Service or a node. The API server also needs its own address to be of the same family as the first service range.',
    fix: 'Choose ranges that are apart from each other and from the nodes, before the cluster is made.',
  },
  'config-node-specific': {
    title: 'A cluster-wide setting holds a value of one node',
    explanation:
      'ClusterConfiguration and the kubelet and kube-proxy documents are stored in the cluster, and every node that joins gets the same values.',
    fix: 'Use `localAPIEndpoint`, `nodeRegistration.kubeletExtraArgs` or a patch, which belong to one node.',
  },
  'config-harmful': {
    title: 'A setting is valid but is known to cause trouble',
    explanation: 'nodeboot does as it is told. The finding says what is likely to follow.',
    fix: 'Change the setting as the finding suggests, unless you have allowed for the effect in another way.',
  },
  'cri-socket-ambiguous': {
    title: 'More than one container runtime is running',
    explanation:
      'nodeboot looks for the sockets of containerd, CRI-O and cri-dockerd, and does not guess between them.',
    fix: 'Name one with `--cri-socket` or `nodeRegistration.criSocket`.',
  },
} satisfies FindingDefinitions;
