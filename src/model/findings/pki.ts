import type { FindingDefinitions } from './definition.ts';

export const pkiFindings = {
  'ca-expired': {
    title: 'A CA has expired',
    explanation:
      "Nothing that it signs is trusted, so components could not connect to each other. This host's clock may also be ahead.",
    fix: 'Supply a valid CA. Before the first init, remove the certificate and its key to generate a new one.',
  },
  'ca-not-yet-valid': {
    title: 'A CA is not valid yet',
    explanation: "Usually this host's clock is behind the clock of the host that created the CA.",
    fix: 'Synchronize the clock with NTP.',
  },
  'ca-unusable': {
    title: "A CA's certificate or key is invalid",
    explanation: 'A file is damaged or encrypted, the certificate is not a CA, or the key does not match it.',
    fix: 'Supply the certificate (followed by any chain) and its unencrypted RSA or ECDSA key, both in PEM format.',
  },
  'ca-lost': {
    title: 'A CA that was in use is missing',
    explanation:
      'A new CA would lock out every node and user that trusts the old one, so nodeboot does not generate one.',
    fix: 'Restore the certificate and key from a backup or another control-plane node, or run `nodeboot reset` to start over.',
  },
  'service-account-key-lost': {
    title: 'The service account signing key is missing or damaged',
    explanation: 'A new key would invalidate the token of every running pod.',
    fix: 'Restore sa.key from a backup or another control-plane node. If no copy exists, `nodeboot init phase certs sa` generates a new one.',
  },
  'external-ca-incomplete': {
    title: 'A certificate from an external CA is missing or invalid',
    explanation:
      'A CA certificate without its key means an external CA. nodeboot cannot sign with it, so every certificate must already exist.',
    fix: 'Run `nodeboot certs generate-csr`, have the CA sign the requests, and put the certificates next to their keys.',
    symptoms: ['invalid or incomplete external CA'],
  },
  'credential-misfit': {
    title: 'A certificate or kubeconfig does not match the configuration',
    explanation: 'It was not replaced, because it is a CA, an external CA signed it, or the node is already set up.',
    fix: 'If this is intended, no action is needed. Otherwise renew it, have it signed again, or remove it and run the command again.',
  },
  'key-unreadable': {
    title: 'An existing key file cannot be read',
    explanation: '`certs generate-csr` reuses existing keys, and never overwrites one.',
    fix: 'Move the file away, or choose other directories with `--cert-dir` and `--kubeconfig-dir`.',
  },
  'patch-invalid': {
    title: 'A patch cannot be read or applied',
    explanation:
      'A patch file is named `target[suffix][+strategic|merge|json].yaml` or `.json`; other YAML or JSON files are rejected. A JSON patch is a list of operations, and the other two types are mappings.',
    fix: 'Correct the file that the finding names.',
  },
  'patch-ignored': {
    title: 'A file in the patches directory is ignored',
    explanation: 'It is hidden, or does not have a YAML or JSON extension.',
    fix: 'If it is meant to be a patch, rename it.',
  },
  'kubelet-argument-splits': {
    title: 'A kubelet argument contains white space',
    explanation: 'kubeadm-flags.env is split on white space, so the kubelet would get the value in pieces.',
    fix: 'Remove the white space, or use the equivalent KubeletConfiguration field.',
  },
} satisfies FindingDefinitions;
