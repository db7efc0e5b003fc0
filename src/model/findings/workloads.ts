import type { FindingDefinitions } from './definition.ts';

export const workloadFindings = {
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
  'dns-wrong-address': {
    title: 'The kubelet gives pods the wrong DNS server',
    explanation:
      'Its `clusterDNS` is not the address of the Service kube-dns, and nothing answers there. It is often left from another Service range.',
    fix: 'Correct `clusterDNS`, restart the kubelet, and recreate the pods.',
  },
  'dns-wrong-answer': {
    title: 'Cluster DNS answers, but does not resolve a name',
    explanation:
      "For a Service's name, CoreDNS serves another domain than the kubelet's `clusterDomain`, or cannot read Services. For an outside name, it cannot reach its upstream servers.",
    fix: "Compare the Corefile with the kubelet's `clusterDomain` and `resolvConf`, and read CoreDNS's log.",
    symptoms: ['server misbehaving', 'SERVFAIL', 'plugin/errors'],
  },
  'pod-traffic-blocked': {
    title: 'A pod cannot reach what its host reaches',
    explanation:
      "A pod's packets are forwarded, so they depend on the FORWARD chain, bridge filtering, the pod's MTU and NetworkPolicies. The host's own do not.",
    fix: 'The finding names which of those applies.',
    symptoms: ['dial tcp 10.96.0.1:443: i/o timeout', 'no servers could be reached'],
  },
  'pod-unreachable': {
    title: 'Pods on another node cannot be reached',
    explanation: 'The pod network has no route between the two nodes, or a firewall drops its traffic.',
    fix: "Check the CNI add-on's pods, and open its ports, such as UDP 8472 or 4789 for VXLAN.",
  },
  'object-not-deleted': {
    title: 'A pod, claim or namespace stays Terminating',
    explanation: 'A finalizer, a volume that cannot be unmounted or an unavailable API holds up its deletion.',
    fix: 'Repair what the finding names.',
    symptoms: ['Terminating'],
  },
  'warning-event-repeats': {
    title: 'An object keeps getting a warning event',
    explanation: 'A controller or kubelet has reported it more than once, most recently in the last two minutes.',
    fix: 'Fix what the finding quotes.',
    symptoms: ['ProvisioningFailed', 'ImageGCFailed'],
  },
  'workload-not-created': {
    title: 'A controller cannot create its pods',
    explanation:
      'The API server rejects them, because of a quota, Pod Security, a webhook or a missing ServiceAccount.',
    fix: 'Fix what the finding quotes.',
    symptoms: ['FailedCreate', 'exceeded quota', 'violates PodSecurity'],
  },
  'workload-not-started': {
    title: 'A pod stays Pending, or the kubelet turns it away',
    explanation:
      'No node fits it, or its image, volume, ConfigMap or sandbox is not available. Or the kubelet has lately evicted it.',
    fix: 'Fix what the finding quotes.',
    symptoms: [
      'FailedScheduling',
      'ImagePullBackOff',
      'ContainerCreating',
      'CreateContainerConfigError',
      'FailedMount',
    ],
  },
  'workload-not-ready': {
    title: 'A pod that the cluster needs does not become ready',
    explanation:
      'CoreDNS or a pod of the pod network runs, but fails its readiness probe. Usually it cannot reach the API server, or is refused by it.',
    fix: 'Fix the error in its log.',
    symptoms: ['Still waiting on: "kubernetes"'],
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
