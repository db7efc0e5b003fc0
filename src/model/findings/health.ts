import type { FindingDefinitions } from './definition.ts';

export const healthFindings = {
  'not-a-node': {
    title: 'This host is not a node',
    explanation: '`doctor` found no static pod manifests and no kubelet credentials.',
    fix: 'Run `nodeboot init phase preflight` to check whether the host can become a node.',
  },
  'doctor-incomplete': {
    title: 'Part of the node could not be checked',
    explanation: 'A file could not be read, or a request failed. The other checks still ran.',
    fix: 'Run as root, or give `--kubeconfig` a credential with more permissions.',
  },
  'run-unfinished': {
    title: 'An init or join did not finish',
    explanation: 'It failed or was interrupted, so the node may lack its addons, tokens or stored configuration.',
    fix: 'Run the same command again.',
  },
  'run-in-progress': {
    title: 'Another nodeboot command is running',
    explanation: 'Components restart while it works, so other findings may be temporary.',
    fix: 'Wait for it to finish.',
  },
  'node-name-changed': {
    title: 'The host name no longer matches the Node',
    explanation:
      "The kubelet takes its Node's name from the host name at each start, and its certificate is for the old name. cloud-init and DHCP can change a host name at boot.",
    fix: 'Restore the host name, or give the kubelet `--hostname-override` with the old one.',
    symptoms: ['can only access node lease with the same name', 'is not allowed to modify node'],
  },
  'kubelet-credential-missing': {
    title: "The kubelet's client certificate is missing",
    explanation: 'A running kubelet has it in memory, but will not start again.',
    fix: 'On a control plane, run `nodeboot init phase kubeconfig kubelet`. On a worker, run `join` again with a new token.',
    symptoms: ['unable to read client-cert'],
  },
  'kubelet-config-stale': {
    title: "The kubelet's configuration file is not in effect",
    explanation: 'The kubelet reads that file only at startup, and it has changed since.',
    fix: 'Restart the kubelet, after correcting the file if it is invalid.',
  },
  'kubelet-config-ignored': {
    title: 'The kubelet ignores its configuration, or a field of it',
    explanation: 'Its service does not pass `--config`, or the field is misspelled or from another version.',
    fix: 'Correct the service or the field, and restart the kubelet.',
    symptoms: ['strict decoding error: unknown field'],
  },
  'etcd-data-damaged': {
    title: "etcd's data is damaged",
    explanation: 'etcd exits while reading its database or log, usually after a power cut on a disk that lost writes.',
    fix: 'With other healthy members, reset this node and join it again. Otherwise restore a backup.',
    symptoms: ['walpb: crc mismatch', 'freepages: failed to get all reachable pages'],
  },
  'address-changed': {
    title: "The node's IP address has changed",
    explanation:
      'Manifests, certificates and kubeconfigs use an address that the host no longer has, often after a new DHCP lease.',
    fix: "Restore the address and make it static, or change the node's address with `nodeboot reconfigure`.",
    symptoms: ['bind: cannot assign requested address'],
  },
  'certificate-expired': {
    title: 'A certificate on this node has expired',
    explanation:
      'Most last a year, and only an upgrade or a renewal replaces them. The kubelet renews its own, but only while it is running.',
    fix: "On a control-plane node, run `nodeboot certs renew all`. For the kubelet's certificate, run `init` or `join` again; a worker needs a new token.",
    symptoms: [
      'x509: certificate has expired or is not yet valid',
      'part of the existing bootstrap client certificate',
      'You must be logged in to the server',
    ],
  },
  'certificate-expiring': {
    title: 'A certificate on this node expires within 30 days',
    explanation: 'After that, the components that use it cannot connect to each other.',
    fix: 'On a control-plane node, run `nodeboot certs renew all`.',
  },
  'certificate-unusable': {
    title: 'A certificate does not match its key or its CA',
    explanation: 'One of the files was replaced or damaged. A running component may fail only at its next start.',
    fix: 'Put the right file back, or renew the certificate with `nodeboot certs renew`.',
    symptoms: ['tls: private key does not match public key', 'failed to find any PEM data'],
  },
  'certificate-foreign': {
    title: 'A kubeconfig is from another cluster',
    explanation:
      "Its client certificate is not signed by this cluster's CA. Usually it is left over from before a reset.",
    fix: 'Replace `~/.kube/config` with `admin.conf`. Move any other such file away, and run `init` or `join` again.',
    symptoms: ['x509: certificate signed by unknown authority', 'Unable to authenticate the request'],
  },
  'manifest-missing': {
    title: 'A static pod manifest is missing',
    explanation: "The file was moved, or this node's `init` or `join` did not finish.",
    fix: 'Restore the file, or run the `init` or `join` command again.',
  },
  'manifest-stray-copy': {
    title: 'Two manifests define the same static pod',
    explanation:
      'The kubelet reads every file in `/etc/kubernetes/manifests` whose name does not start with a dot, including `.bak` files. A copy can override edits and upgrades.',
    fix: 'Move the copy out of that directory.',
    symptoms: ['static Pod hash for component'],
  },
  'etcd-alarm': {
    title: 'etcd has raised an alarm',
    explanation:
      "Its database has reached its quota, or its members' data differs. It accepts no writes until the alarm is disarmed.",
    fix: 'For `NOSPACE`, compact, defragment and run `etcdctl alarm disarm`. For `CORRUPT`, replace the member.',
    symptoms: ['etcdserver: mvcc: database space exceeded', 'etcdserver: corrupt cluster'],
  },
  'node-not-ready': {
    title: 'The Node is not Ready',
    explanation: "The finding quotes the kubelet's reason, or says that the kubelet has stopped reporting.",
    fix: "Read the kubelet's log.",
    symptoms: ['NotReady', 'Kubelet stopped posting node status', 'PLEG is not healthy'],
  },
  'node-pressure': {
    title: 'The node is low on disk, memory or process IDs',
    explanation: 'The kubelet evicts pods and admits no new ones. Under disk pressure it also deletes images.',
    fix: 'Free up the resource. On a host without a registry, import the images again afterwards.',
    symptoms: ['DiskPressure', 'MemoryPressure', 'The node was low on resource', 'attempting to reclaim'],
  },
  'node-no-pod-range': {
    title: 'A Node has no pod range',
    explanation: 'Each Node gets a /24 of `podSubnet` by default, so a /24 is enough for only one.',
    fix: 'Delete Nodes that are gone, or create the cluster with a larger `podSubnet`.',
    symptoms: ['pod cidr not assigned', 'CIDRNotAvailable', 'there are no remaining CIDRs left to allocate'],
  },
  'limit-reached': {
    title: 'The runtime, the kubelet or the host is at a limit',
    explanation:
      "Every container's shim counts against the runtime's limits on tasks and open files, so new pods fail to start. With a full conntrack table, new connections are dropped.",
    fix: 'Raise the limit that the finding names.',
    symptoms: ['resource temporarily unavailable', 'pthread_create failed', 'too many open files', 'table full'],
  },
  'cni-not-installed': {
    title: 'No pod network is installed',
    explanation: 'This is normal on a new cluster. Nodes are NotReady and CoreDNS is Pending until one is installed.',
    fix: 'Install a CNI add-on. Most need `networking.podSubnet`.',
    symptoms: ['cni plugin not initialized', 'NetworkPluginNotReady', 'NotReady'],
  },
  'cni-not-working': {
    title: 'The pod network is not working',
    explanation:
      'Its configuration is invalid or its plugin fails, often because of a bridge or address range left over from an earlier cluster.',
    fix: "Fix the error that the plugin reports. `nodeboot reset --cleanup-network` removes an earlier cluster's leftovers.",
    symptoms: ['failed to setup network for sandbox', 'no IP addresses available in range set'],
  },
} satisfies FindingDefinitions;
