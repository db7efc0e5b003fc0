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
  'dns-no-endpoints': {
    title: 'Cluster DNS has no endpoints',
    explanation:
      'No CoreDNS pod is ready, so pods cannot resolve names. This is normal for the first few seconds, and without a pod network.',
    fix: "Install a pod network, or read CoreDNS's log.",
  },
  'dns-no-route': {
    title: 'There is no route to cluster DNS',
    explanation:
      'CoreDNS is ready, but this host has no route to its pod. The pod network does not work between the two nodes.',
    fix: "Check the CNI add-on's pods, and that its address range matches the cluster's `podSubnet`.",
  },
  'dns-blocked': {
    title: 'A firewall blocks cluster DNS',
    explanation:
      'CoreDNS is ready and routable, but queries time out. The finding quotes any matching local firewall rule.',
    fix: "Allow port 53 within the pod subnet, and the pod network's own traffic (such as VXLAN or BGP) between nodes.",
  },
  'dns-service-unreachable': {
    title: 'Cluster DNS does not respond at its Service address',
    explanation: "Its pods respond, so this node's Service rules are missing or overridden.",
    fix: 'Check that kube-proxy, or its replacement, is running on this node.',
  },
  'workload-stuck-in-init': {
    title: 'A pod is stuck in Init',
    explanation:
      'An init container fails or does not finish. Many wait for a DNS name, so the finding also says whether cluster DNS works.',
    fix: 'Fix DNS if it is down. Otherwise provide what the container waits for.',
    symptoms: ['PodInitializing'],
  },
  'workload-crash-loop': {
    title: 'A container keeps exiting',
    explanation:
      'The finding quotes the end of its log. The kubelet waits longer before each restart, up to five minutes.',
    fix: 'Fix the error in its log.',
    symptoms: ['CrashLoopBackOff', 'Back-off restarting failed container'],
  },
  'workload-crash-after-init': {
    title: 'A container keeps exiting after its init containers have finished',
    explanation: 'Init containers run once per pod, and do not run again when a container restarts.',
    fix: 'Delete the pod, or run `kubectl rollout restart`. Move steps that must run before every start into the container itself.',
    symptoms: ['CrashLoopBackOff'],
  },
  'workload-init-not-pid-1': {
    title: "An image's init system is not running as PID 1",
    explanation:
      "systemd, s6-overlay and similar programs work only as PID 1. With `shareProcessNamespace`, PID 1 is the pause process; with `hostPID`, it is the host's init.",
    fix: "Remove that field, or set the container's `command` to the application itself.",
  },
  'claim-no-default-class': {
    title: 'A PersistentVolumeClaim is Pending because there is no default StorageClass',
    explanation: 'A new cluster has no storage provisioner, and most Helm charts expect one.',
    fix: 'Install a provisioner and make its class the default, or create a PersistentVolume manually.',
    symptoms: [
      'no persistent volumes available for this claim and no storage class is set',
      'pod has unbound immediate PersistentVolumeClaims',
    ],
  },
  'claim-no-volume': {
    title: 'A PersistentVolumeClaim is Pending because no volume matches',
    explanation:
      'No available PersistentVolume matches its class, size and access modes, and none is being provisioned.',
    fix: 'Create a matching volume, or fix the class or its provisioner.',
    symptoms: ['pod has unbound immediate PersistentVolumeClaims'],
  },
  'volume-path-shared': {
    title: 'Several hostPath volumes use the same path',
    explanation: "Kubernetes treats them as separate volumes, so their pods overwrite each other's files.",
    fix: 'Give each volume its own directory.',
  },
} satisfies FindingDefinitions;
