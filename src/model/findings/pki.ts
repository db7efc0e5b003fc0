import type { FindingDefinitions } from './definition.ts';

export const pkiFindings = {
  'ca-expired': {
    title: 'A CA has expired',
    explanation:
      "Nothing that it signs is trusted, so no component could reach another. This host's clock may be ahead.",
    fix: 'Supply a valid CA. Before a first init, remove the certificate and its key to have a new one made.',
  },
  'ca-not-yet-valid': {
    title: 'A CA is not valid yet',
    explanation: "Nearly always this host's clock is behind that of the host on which the CA was made.",
    fix: 'Set the clock, and keep it set with a time service.',
  },
  'ca-unusable': {
    title: "A CA's certificate or key cannot be used",
    explanation:
      'A file is damaged or encrypted, the certificate may not sign others, or the key belongs to another certificate.',
    fix: 'Supply the certificate (ahead of its chain, if it has one) and its unencrypted RSA or ECDSA key, both in PEM.',
  },
  'ca-lost': {
    title: 'A CA that was in use is missing',
    explanation:
      'A new CA would cut off every node and user that trusts the old one, so nodeboot never makes one here.',
    fix: 'Copy the certificate and key back from a backup or another control plane, or run `nodeboot reset` to start anew.',
  },
  'service-account-key-lost': {
    title: 'The key that signs service account tokens is missing or damaged',
    explanation: 'With a new key, the token of every running pod would be refused.',
    fix: 'Copy sa.key back from a backup or another control plane. `nodeboot init phase certs sa` makes a new one where none is left.',
  },
  'external-ca-incomplete': {
    title: 'A certificate from an external CA is missing or unusable',
    explanation:
      'A CA certificate without its key means an external CA. nodeboot cannot sign, so all that the CA signs must be there already.',
    fix: 'Run `nodeboot certs generate-csr`, have the CA sign the requests, and put the certificates beside their keys.',
  },
  'credential-misfit': {
    title: 'A certificate or kubeconfig does not fit, and was left as it is',
    explanation: "It is a CA, it comes from an external CA, or it is on a finished node and so its operator's.",
    fix: 'Nothing, if it is meant. Otherwise renew it, have it signed again, or remove it and run the command again.',
  },
  'key-unreadable': {
    title: 'A file is in the way of a new key',
    explanation:
      '`certs generate-csr` uses a key that is there already and never overwrites one, even one that it cannot read.',
    fix: 'Move the file away, or name other directories with `--cert-dir` and `--kubeconfig-dir`.',
  },
  'patch-invalid': {
    title: 'A patch cannot be read or applied',
    explanation:
      'A patch file is named `target[suffix][+strategic|merge|json].yaml` or `.json`. A JSON patch is a list of operations, and the other two are mappings. A YAML or JSON file with another name is refused, since its settings would be left out.',
    fix: 'Correct the file that the finding names.',
  },
  'patch-ignored': {
    title: 'A file in the patch directory is not a patch',
    explanation: 'It is hidden, or is neither YAML nor JSON by its name, so it changes nothing.',
    fix: 'Rename the file if it is meant to be a patch.',
  },
  'kubelet-argument-splits': {
    title: 'A kubelet argument holds white space',
    explanation: 'kubeadm-flags.env is split into words at each start, so the kubelet would get the value in pieces.',
    fix: 'Take the white space out, or set the same thing in a KubeletConfiguration.',
  },
} satisfies FindingDefinitions;
