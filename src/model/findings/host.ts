import type { FindingDefinitions } from './definition.ts';

export const hostFindings = {
  'not-root': {
    title: 'nodeboot does not run as root',
    explanation: 'Making a node takes root. `--dry-run` shows its preview to any user, and then exits with 2.',
    fix: 'Run it as root.',
  },
  'host-too-small': {
    title: 'The host is too small for a control plane',
    explanation: 'With under 2 CPUs or 1700 MiB, the control plane starves its own probes and leaves no room for DNS.',
    fix: 'Give the host more, or ignore `NumCPU` or `Mem` and raise the timeouts.',
  },
  'disk-space-low': {
    title: 'A disk is nearly full',
    explanation:
      'Below its eviction thresholds the kubelet evicts pods and deletes images, which an offline host cannot get back. etcd needs room to start at all.',
    fix: 'Make room, or set `evictionHard` in the KubeletConfiguration.',
  },
  'data-in-memory': {
    title: "The node's data would be kept in memory only",
    explanation:
      'On a diskless host or a live image, the first reboot erases what is on tmpfs or ramfs. With the data of its only etcd member, the cluster is gone.',
    fix: 'Mount a disk there. For a cluster that is meant to be thrown away, ignore the check `DataInMemory`.',
  },
  'written-path-not-kept': {
    title: 'A component would write where no volume keeps it',
    explanation:
      "etcd's data or a log would go into the container's own layer, and be lost when the container restarts. The finished pod is judged, with its patches.",
    fix: 'Use `etcd.local.dataDir` for the data. For any other path, mount a writable hostPath volume.',
  },
  'pod-input-missing': {
    title: 'A file that a static pod needs is missing, or is not mounted',
    explanation:
      "A flag or a volume names it, so the component would not start. The cluster's configuration reaches every control plane, but the files that it names do not.",
    fix: 'Copy the file from a control plane that has it, and see that a volume brings it into the container.',
  },
  'kernel-old': {
    title: 'The kernel is older than Kubernetes supports',
    explanation: 'It may work, but newer features of the kubelet and kube-proxy need a newer one.',
    fix: 'Boot kernel 5.4 or later.',
  },
  'kernel-option-missing': {
    title: 'The kernel was built without something that pods need',
    explanation:
      'Its build configuration lacks namespaces or cgroups, which is fatal, or an option that most clusters use.',
    fix: 'Boot a kernel that has the options which the finding names.',
  },
  'cgroups-not-mounted': {
    title: 'No cgroups are mounted',
    explanation:
      'Without systemd, mounting them is up to an optional service. The runtime and the kubelet both need them.',
    fix: 'Have the init mount them at boot, before the runtime starts.',
  },
  'cgroups-read-only': {
    title: 'The cgroups are read-only',
    explanation: 'The kubelet cannot make cgroups for its pods. This is the default in an unprivileged container.',
    fix: 'Mount /sys/fs/cgroup writable, or make the container privileged.',
  },
  'cgroup-controller-missing': {
    title: 'A cgroup controller is missing',
    explanation:
      'The kubelet exits without the cpu, cpuset, memory and pids controllers. A Raspberry Pi boots with memory off.',
    fix: "Add `cgroup_enable=NAME` to the kernel's command line; for a container, delegate the controller.",
  },
  'cgroup-v1-refused': {
    title: 'The kubelet refuses cgroup v1',
    explanation: '`failCgroupV1` is true by default from Kubernetes 1.35.',
    fix: 'Boot with cgroup v2, or set `failCgroupV1: false`.',
  },
  'swap-enabled': {
    title: 'Swap is on',
    explanation:
      'The kubelet exits while there is swap, unless `failSwapOn` is false. Ignoring the check does not change that.',
    fix: 'Turn swap off for good, which `--fix` does, or set `failSwapOn: false`.',
  },
  'forwarding-off': {
    title: 'IP forwarding is off',
    explanation: "The node routes its pods' packets, so it must forward each address family that the cluster uses.",
    fix: 'Set the sysctl now and at boot, which `--fix` does. For IPv6, first set `accept_ra=2` on each interface that gets routes from router advertisements.',
  },
  'bridge-netfilter-off': {
    title: 'Bridged packets bypass netfilter',
    explanation:
      "With a network add-on that uses a bridge, replies between pods on one node miss kube-proxy's rules, so Services and DNS fail there.",
    fix: 'Load `br_netfilter` and set its sysctl, now and at boot, which `--fix` does.',
  },
  'kubelet-sysctls': {
    title: 'The kubelet cannot set the sysctls that it insists on',
    explanation:
      'It sets six values under `vm` and `kernel` as it starts, and exits if they differ and are read-only or protected by `protectKernelDefaults`.',
    fix: 'Set them beforehand, on the outer host in the case of a container. In a user namespace, turn on the gate `KubeletInUserNamespace`.',
  },
  'conntrack-limit-read-only': {
    title: 'kube-proxy cannot raise the conntrack limit',
    explanation: '`nf_conntrack_max` belongs to the outer host, and kube-proxy exits when it cannot set it.',
    fix: 'Set `conntrack.maxPerCore: 0` in the KubeProxyConfiguration.',
  },
  'mounts-not-shared': {
    title: 'Mounts are not shared',
    explanation:
      'systemd makes them shared and most other inits do not. A pod that asks for mount propagation then cannot start.',
    fix: 'Run `mount --make-rshared /` now and at boot, which `--fix` does.',
  },
  'mount-table-malformed': {
    title: '/proc/mounts has a line that the kubelet cannot read',
    explanation: 'A mount has an unescaped space in its options, as Docker Desktop leaves under WSL.',
    fix: 'Unmount it.',
  },
  'kmsg-unavailable': {
    title: '/dev/kmsg cannot be opened',
    explanation:
      'The kubelet reads it to learn of out-of-memory kills, and exits without it. Containers often lack it.',
    fix: 'Make the device, or pass it into the container.',
  },
  'machine-id-missing': {
    title: 'The host has no machine id',
    explanation: 'The kubelet logs errors, and software that tells nodes apart by it cannot.',
    fix: 'Write 32 random hexadecimal digits to /etc/machine-id.',
  },
  'program-missing': {
    title: 'A program is missing',
    explanation: 'The kubelet, the runtime or the network needs it. nodeboot installs no packages.',
    fix: 'Install it with the command that the finding gives.',
  },
  'kubelet-broken': {
    title: 'The kubelet does not run',
    explanation: '`kubelet --version` fails. The file may be cut short, or built for another CPU or C library.',
    fix: 'Install it again.',
  },
  'kubelet-version-skew': {
    title: "The kubelet's version does not suit the control plane",
    explanation: 'A kubelet may be up to three minor versions older than the API server, and never a minor newer.',
    fix: 'Install a matching kubelet, or choose another `kubernetesVersion`.',
  },
  'kubernetes-newer-than-known': {
    title: 'This Kubernetes is newer than nodeboot knows',
    explanation: 'nodeboot treats it like the newest release that it knows, so images and flags may be wrong.',
    fix: 'Use a newer nodeboot.',
  },
  'port-in-use': {
    title: 'A port that the node needs is taken',
    explanation: 'The finding names the process that holds it.',
    fix: 'Stop that program. If an earlier cluster left it, run `nodeboot reset`.',
  },
  'firewalld-active': {
    title: 'firewalld is running',
    explanation: 'By default it blocks the ports on which nodes reach each other. nodeboot does not read its rules.',
    fix: 'Open the ports that the finding names, and those of the network add-on.',
  },
  'address-link-local': {
    title: "The node's address is link-local",
    explanation: 'Such an address is not routed, and Kubernetes refuses it for a node or an endpoint.',
    fix: 'Give the host a routable address and name it with `--node-ip`.',
  },
  'address-not-local': {
    title: "The node's address is not on this host",
    explanation:
      "It is a placeholder, a public address behind NAT, or one that has changed. etcd and the kubelet need one of the host's own.",
    fix: 'Use a local address. A public one belongs in `controlPlaneEndpoint` or `certSANs`.',
  },
  'address-ambiguous': {
    title: 'The host has several addresses, and none was chosen',
    explanation:
      "The default route decides, and under Vagrant or with a separate cluster network that is the wrong one. The advertise address does not set the kubelet's.",
    fix: 'Set both with `--node-ip`.',
  },
  'no-default-route': {
    title: 'No route leads to the Service range',
    explanation: 'kube-proxy rewrites a packet only once the kernel has found some route for it.',
    fix: 'Add a default route, or a route to the Service range through any interface.',
  },
  'range-overlaps-network': {
    title: "A cluster range overlaps the host's network",
    explanation: 'Once the pod network or kube-proxy runs, machines in that range can become unreachable.',
    fix: 'Choose ranges that are in use nowhere else, before init.',
  },
  'proxy-captures-cluster': {
    title: 'Cluster traffic would go through a proxy',
    explanation:
      "The kubelet and the control plane inherit this shell's proxy variables, and `NO_PROXY` does not cover the cluster.",
    fix: 'Export the `NO_PROXY` that the finding gives, and run the command again.',
  },
  'hostname-unresolved': {
    title: "The node's name does not resolve",
    explanation: 'Most clusters work without it, but whatever reaches the node by name does not.',
    fix: 'Add the name to /etc/hosts or to DNS.',
  },
  'resolv-conf-missing': {
    title: 'The resolv.conf for pods does not exist',
    explanation: 'The kubelet reads it for every pod, static ones too.',
    fix: 'Create the file, or correct `resolvConf`.',
  },
  'resolv-conf-loop': {
    title: 'Pods would inherit a loopback DNS server',
    explanation: 'CoreDNS then forwards to itself, notices the loop and exits.',
    fix: 'Point `resolvConf` at a file that lists the upstream servers.',
  },
  'clock-skew': {
    title: 'The clock is wrong',
    explanation:
      'Certificates and tokens are judged by the clock of whoever reads them. nodeboot signs nothing by a clock that is before its own build date, or before the start of the certificate that it renews.',
    fix: 'Set the clock, and keep it set with NTP.',
  },
  'ca-out-of-date': {
    title: "The cluster's CA has expired",
    explanation: "No certificate that it signed is accepted, unless it is this host's clock that is wrong.",
    fix: 'Check the clock. For a new cluster, supply a valid CA, or remove the old one so that nodeboot makes one.',
  },
  'leftover-file': {
    title: 'A file of an earlier cluster is in the way',
    explanation: 'nodeboot did not make it, and does not overwrite it.',
    fix: 'Run `nodeboot reset` if that cluster is no longer wanted.',
  },
  'leftover-bridge': {
    title: 'A network interface of an earlier cluster is left',
    explanation: 'Its address is outside the pod range, and the CNI plugin refuses to give it another.',
    fix: "Delete the interface and that cluster's CNI configuration.",
  },
  'etcd-directory-not-empty': {
    title: "etcd's data directory is not empty",
    explanation: "etcd would take up the old cluster's data. `lost+found` does not count.",
    fix: 'Move the data away, or run `nodeboot reset` if it is no longer wanted.',
  },
  'external-etcd-files': {
    title: 'A certificate file for the external etcd is missing',
    explanation: 'The API server needs the files that `etcd.external` names.',
    fix: 'Copy them to this host.',
  },
  'external-etcd-version': {
    title: 'The external etcd is too old, or does not tell its version',
    explanation: 'As with kubeadm, the oldest supported version is 3.5.24.',
    fix: 'Upgrade etcd, or ignore `ExternalEtcdVersion`.',
  },
  'host-fixed': {
    title: '`--fix` changed the host',
    explanation: 'Each change is listed, and each edited file is copied first. Under `--dry-run` it is only shown.',
    fix: 'Nothing.',
  },
  'fix-declined': {
    title: '`--fix` left something as it was',
    explanation:
      'The change was unsafe, as with a runtime that runs containers or swap that does not fit in memory, or it failed.',
    fix: 'Remove the obstacle that the finding names, or make the change by hand.',
  },
} satisfies FindingDefinitions;
