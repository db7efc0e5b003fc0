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
  'workload-not-created': {
    title: 'A controller cannot create its pods',
    explanation:
      'The API server rejects them, because of a quota, Pod Security, a webhook or a missing ServiceAccount.',
    fix: 'Fix what the finding quotes.',
    symptoms: ['FailedCreate', 'exceeded quota', 'violates PodSecurity'],
  },
  'workload-not-started': {
    title: 'A pod stays Pending',
    explanation: 'No node fits it, or its image, volume, ConfigMap or sandbox is not available.',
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
