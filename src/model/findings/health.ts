import type { FindingDefinitions } from './definition.ts';

export const healthFindings = {
  'not-a-node': {
    title: 'This host is not a node',
    explanation:
      '`doctor` found neither static pod manifests nor a kubelet with credentials, so there is nothing to examine.',
    fix: '`nodeboot init phase preflight` checks whether the host can become a node.',
  },
  'doctor-incomplete': {
    title: 'One area of the node could not be examined',
    explanation: 'A file could not be read or a request failed. The other areas were examined all the same.',
    fix: 'Run as root, or give `--kubeconfig` a credential with more rights.',
  },
  'address-changed': {
    title: "The node's address has changed",
    explanation:
      'Manifests, certificates and kubeconfigs name an address that the host no longer has, often after a new DHCP lease.',
    fix: 'Give the host its address back and make it static, or move the node with `nodeboot reconfigure`.',
  },
  'certificate-expired': {
    title: 'A certificate of this node has expired',
    explanation:
      'Most last a year, and only an upgrade or a renewal replaces them. The kubelet renews its own, but only while it runs.',
    fix: 'On a control plane, `nodeboot certs renew all`. For a kubelet, run `init` or `join` again, on a worker with a new token.',
  },
  'certificate-expiring': {
    title: 'A certificate of this node expires within 30 days',
    explanation: 'When it does, the components that use it stop trusting each other.',
    fix: 'On a control plane, `nodeboot certs renew all`.',
  },
  'certificate-foreign': {
    title: 'A kubeconfig is from another cluster',
    explanation: "Its client certificate is not signed by this cluster's CA. It has usually outlived a reset.",
    fix: 'Replace `~/.kube/config` with `admin.conf`. Move any other away, and run `init` or `join` again.',
  },
  'manifest-missing': {
    title: 'A control plane lacks a static pod manifest',
    explanation: 'The file was moved away, or the run that made this node did not finish.',
    fix: 'Put it back, or run the `init` or `join` command again.',
  },
  'manifest-stray-copy': {
    title: 'Two manifests define the same static pod',
    explanation:
      'The kubelet reads every file in `/etc/kubernetes/manifests` whose name has no leading dot, `.bak` too. A copy hides edits and upgrades.',
    fix: 'Move the copy out of that directory.',
  },
  'etcd-alarm': {
    title: 'etcd has raised an alarm',
    explanation:
      'Its database has reached its quota, or its members disagree. It takes no writes until the alarm is disarmed.',
    fix: 'For `NOSPACE`, compact, defragment and run `etcdctl alarm disarm`. For `CORRUPT`, replace the member.',
  },
  'node-not-ready': {
    title: 'The Node is not Ready',
    explanation: 'The finding quotes the reason that the kubelet gave, or says that it has stopped reporting.',
    fix: "Read the kubelet's log.",
  },
  'node-pressure': {
    title: 'The node is short of disk, memory or process ids',
    explanation: 'The kubelet evicts pods, admits no new ones and, for the disk, deletes images.',
    fix: 'Free what is short. On a host with no registry, import the images again afterwards.',
  },
  'cni-not-installed': {
    title: 'No pod network is installed',
    explanation: 'This is how every cluster starts. Nodes are NotReady and CoreDNS is Pending until there is one.',
    fix: 'Install a CNI add-on. Most need `networking.podSubnet` to be set.',
  },
  'cni-not-working': {
    title: 'The pod network fails',
    explanation:
      'Its configuration cannot be read, or its plugin fails, often over a bridge or address range that an earlier cluster left.',
    fix: 'Mend what the plugin reports. `nodeboot reset --cleanup-network` removes what an earlier cluster left.',
  },
  'dns-no-endpoints': {
    title: 'Cluster DNS has no endpoints',
    explanation:
      'No CoreDNS pod is ready, so no pod can resolve a name. That is usual for the first seconds, and without a pod network.',
    fix: 'Install a pod network, or read the log of CoreDNS.',
  },
  'dns-no-route': {
    title: 'There is no route to cluster DNS',
    explanation:
      'CoreDNS is ready, but this host cannot route to its pod. The pod network is not at work between the two nodes.',
    fix: "Check the CNI add-on's pods, and that its address range is the cluster's `podSubnet`.",
  },
  'dns-blocked': {
    title: 'A firewall blocks cluster DNS',
    explanation:
      'CoreDNS is ready and there is a route to it, but queries go unanswered. Any local rule that names it is quoted.',
    fix: "Allow port 53 within the pod subnet, and the pod network's own traffic, such as VXLAN or BGP, between nodes.",
  },
  'dns-service-unreachable': {
    title: 'Cluster DNS does not answer at its Service address',
    explanation:
      'Its pods answer, so the rules that lead a Service to its pods are missing or overridden on this node.',
    fix: 'Check that kube-proxy, or what replaces it, runs here.',
  },
  'workload-stuck-in-init': {
    title: 'A pod is stuck in Init',
    explanation:
      'An init container fails or does not end. Many wait for a name, so the finding says whether cluster DNS answers this host.',
    fix: 'Mend DNS if it is down, and otherwise provide what the container waits for.',
  },
  'workload-crash-loop': {
    title: 'A container keeps exiting',
    explanation: 'The finding quotes its last lines. The kubelet waits longer before each restart, up to five minutes.',
    fix: 'Mend what it complains of.',
  },
  'workload-crash-after-init': {
    title: 'A container keeps exiting after its init containers have finished',
    explanation:
      'Init containers run once for each pod. A restart of a container does not run them again, so what they prepared stays as it was.',
    fix: 'Delete the pod, or run `kubectl rollout restart`. What must precede every start belongs in the container itself.',
  },
  'workload-init-not-pid-1': {
    title: 'An image runs its own init, which is not PID 1',
    explanation:
      'systemd, s6-overlay and their like work only as PID 1. With `shareProcessNamespace` that is the pause process, and with `hostPID` the init of the host.',
    fix: "Remove that field, or set the container's `command` to the program itself.",
  },
  'claim-no-default-class': {
    title: 'A claim is Pending for want of a default StorageClass',
    explanation: 'A new cluster has no storage provisioner, and most charts count on one.',
    fix: 'Install a provisioner and make its class the default, or create a PersistentVolume by hand.',
  },
  'claim-no-volume': {
    title: 'A claim is Pending for want of a volume',
    explanation: 'No free PersistentVolume fits its class, size and access modes, and nothing makes one.',
    fix: 'Create a volume that fits, or mend the class or its provisioner.',
  },
  'volume-path-shared': {
    title: 'hostPath volumes share one path',
    explanation: "Kubernetes takes them for separate volumes, and their pods write over each other's files.",
    fix: 'Give each a directory of its own.',
  },
} satisfies FindingDefinitions;
