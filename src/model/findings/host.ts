import type { FindingDefinitions } from './definition.ts';

export const hostFindings = {
  'not-root': {
    title: 'nodeboot is not running as root',
    explanation: 'Setting up a node requires root. Any user can preview with `--dry-run`, which then exits with 2.',
    fix: 'Run it as root.',
    symptoms: ['[ERROR IsPrivilegedUser]'],
  },
  'host-too-small': {
    title: 'The host is too small for a control plane',
    explanation:
      'With fewer than 2 CPUs or 1700 MiB, the control plane fails its probes and leaves no room for CoreDNS.',
    fix: 'Use a larger host, or ignore `NumCPU` or `Mem` and raise the timeouts.',
    symptoms: ['[ERROR NumCPU]', '[ERROR Mem]'],
  },
  'disk-space-low': {
    title: 'A disk is nearly full',
    explanation:
      'Below its eviction thresholds the kubelet evicts pods and deletes images, which an offline host cannot pull again. etcd needs free space to start.',
    fix: 'Free up space, or set `evictionHard` in the KubeletConfiguration.',
    symptoms: ['no space left on device', 'failed to garbage collect required amount of images'],
  },
  'data-in-memory': {
    title: "The node's data is on an in-memory file system",
    explanation:
      "On a diskless host or live image, a reboot erases tmpfs and ramfs. If that includes the only etcd member's data, the cluster is lost.",
    fix: 'Mount a disk there. For a disposable cluster, ignore the check `DataInMemory`.',
  },
  'written-path-not-kept': {
    title: 'A component would write outside a persistent volume',
    explanation:
      "etcd's data or a log would be lost when the container restarts. The check looks at the final pod, with patches applied.",
    fix: 'Use `etcd.local.dataDir` for the data. For any other path, mount a writable hostPath volume.',
  },
  'pod-input-missing': {
    title: 'A file that a static pod needs is missing or not mounted',
    explanation:
      "A flag or volume refers to it, so the component would not start. The cluster's configuration is shared with every control-plane node, but the files that it refers to are not.",
    fix: 'Copy the file from a control-plane node that has it, and mount it into the container.',
  },
  'kernel-old': {
    title: 'The kernel is older than Kubernetes supports',
    explanation: 'It may work, but newer kubelet and kube-proxy features will not.',
    fix: 'Use kernel 5.4 or later.',
    symptoms: ['kernel release'],
  },
  'kernel-option-missing': {
    title: 'The kernel lacks an option that pods need',
    explanation:
      'It was built without namespaces or cgroups, which is fatal, or without an option that most clusters use.',
    fix: 'Use a kernel with the options that the finding names.',
    symptoms: ['unexpected kernel config'],
  },
  'cgroups-not-mounted': {
    title: 'No cgroups are mounted',
    explanation: 'The runtime and the kubelet need them. Without systemd, an optional service mounts them.',
    fix: 'Have the init system mount them at boot, before the runtime starts.',
    symptoms: ['Following Cgroup subsystem not mounted'],
  },
  'cgroups-read-only': {
    title: 'The cgroups are read-only',
    explanation: 'The kubelet cannot create cgroups for pods. This is the default in an unprivileged container.',
    fix: 'Mount /sys/fs/cgroup read-write, or make the container privileged.',
  },
  'cgroup-controller-missing': {
    title: 'A cgroup controller is missing',
    explanation:
      'The kubelet needs the cpu, cpuset, memory and pids controllers. A Raspberry Pi disables memory by default.',
    fix: 'Add `cgroup_enable=NAME` to the kernel command line. For a container, delegate the controller.',
    symptoms: ['missing required cgroups', 'Following Cgroup subsystem not mounted'],
  },
  'cgroup-v1-refused': {
    title: 'The kubelet does not run on cgroup v1',
    explanation: '`failCgroupV1` defaults to true from Kubernetes 1.35.',
    fix: 'Boot with cgroup v2, or set `failCgroupV1: false`.',
    symptoms: ['kubelet is configured to not run on a host using cgroup v1'],
  },
  'swap-enabled': {
    title: 'Swap is on',
    explanation:
      'The kubelet exits if swap is on, unless `failSwapOn` is false. Ignoring the check does not change that.',
    fix: 'Turn swap off permanently (`--fix` does this), or set `failSwapOn: false`.',
    symptoms: ['running with swap on is not supported'],
  },
  'forwarding-off': {
    title: 'IP forwarding is off',
    explanation: "The node routes its pods' traffic, so it must forward each IP family that the cluster uses.",
    fix: 'Set the sysctl now and at boot (`--fix` does this). For IPv6, first set `accept_ra=2` on each interface that gets routes from router advertisements.',
    symptoms: ['ip_forward contents are not set to 1'],
  },
  'bridge-netfilter-off': {
    title: 'Bridged traffic bypasses netfilter',
    explanation:
      "With a CNI add-on that uses a bridge, replies between pods on one node skip kube-proxy's rules, so Services and DNS fail there.",
    fix: 'Load `br_netfilter` and set its sysctl, now and at boot. `init` and `join` do this where they can.',
    symptoms: ['Failed to check br_netfilter'],
  },
  'kubelet-sysctls': {
    title: 'The kubelet cannot set the sysctls that it requires',
    explanation:
      'It sets six `vm` and `kernel` values at startup, and exits if one differs and is read-only or protected by `protectKernelDefaults`.',
    fix: 'Set them beforehand; for a container, on its host. In a user namespace, enable the feature gate `KubeletInUserNamespace`.',
    symptoms: ['invalid kernel flag'],
  },
  'conntrack-limit-read-only': {
    title: 'kube-proxy cannot set the conntrack limit',
    explanation: '`nf_conntrack_max` is read-only in a container, and kube-proxy exits if it cannot set it.',
    fix: 'Set `conntrack.maxPerCore: 0` in the KubeProxyConfiguration.',
  },
  'mounts-not-shared': {
    title: 'Mounts are not shared',
    explanation:
      'systemd makes them shared, but most other init systems do not. Pods that use mount propagation then fail to start.',
    fix: 'Run `mount --make-rshared /` now and at boot (`--fix` does this).',
    symptoms: ['is not a shared mount', 'not a shared or slave mount'],
  },
  'mount-table-malformed': {
    title: 'The kubelet cannot parse /proc/mounts',
    explanation: 'A mount has an unescaped space in its options. Docker Desktop creates one under WSL.',
    fix: 'Unmount it.',
    symptoms: ['system validation failed - wrong number of fields'],
  },
  'kmsg-unavailable': {
    title: '/dev/kmsg cannot be opened',
    explanation:
      'The kubelet reads it to detect out-of-memory kills, and exits without it. It is often missing in containers.',
    fix: 'Create the device, or pass it into the container.',
    symptoms: ['open /dev/kmsg'],
  },
  'machine-id-missing': {
    title: 'The host has no machine ID',
    explanation: 'The kubelet logs errors, and software that identifies nodes by machine ID does not work.',
    fix: 'Write 32 random hexadecimal digits to /etc/machine-id.',
    symptoms: ["Couldn't collect info from any of the files"],
  },
  'program-missing': {
    title: 'A required program is missing',
    explanation: 'The kubelet, the runtime or the pod network needs it. nodeboot does not install packages.',
    fix: 'Install it with the command in the finding.',
    symptoms: ['not found in system path'],
  },
  'kubelet-broken': {
    title: 'The kubelet binary does not run',
    explanation: '`kubelet --version` fails. The file may be truncated, or built for another CPU or C library.',
    fix: 'Reinstall it.',
    symptoms: ['exec format error'],
  },
  'kubelet-version-skew': {
    title: "The kubelet's version is incompatible with the control plane",
    explanation: 'A kubelet may be up to three minor versions older than the API server, but not newer.',
    fix: 'Install a matching kubelet, or choose another `kubernetesVersion`.',
    symptoms: ['the kubelet version is higher than the control plane version'],
  },
  'kubernetes-newer-than-known': {
    title: 'This Kubernetes version is newer than nodeboot knows',
    explanation: 'nodeboot treats it like the newest release that it knows, so images and flags may be wrong.',
    fix: 'Use a newer nodeboot.',
    symptoms: ['Kubernetes version is greater than kubeadm version'],
  },
  'selinux-labels': {
    title: 'SELinux may deny the control plane its host directories',
    explanation:
      'With `enable_selinux`, containerd confines etcd and the API server, which then need directories that are labelled for containers.',
    fix: 'Label the directories `container_file_t`. To survive a relabelling, also record that with `semanage fcontext`.',
    symptoms: ['avc:  denied'],
  },
  'clock-skew': {
    title: 'The clock is wrong',
    explanation:
      'Each host checks certificates and tokens against its own clock. nodeboot signs nothing if the clock is earlier than its build date, or than the start of the certificate being renewed.',
    fix: 'Synchronize the clock with NTP.',
    symptoms: ['prober found high clock drift'],
  },
  'ca-out-of-date': {
    title: "The cluster's CA has expired",
    explanation: "Every certificate that it signed is rejected. This host's clock may also be wrong.",
    fix: 'Check the clock. For a new cluster, supply a valid CA, or remove the old one so that nodeboot generates one.',
  },
  'leftover-file': {
    title: 'A file is left over from an earlier cluster',
    explanation: 'nodeboot did not create it, and does not overwrite it.',
    fix: 'Run `nodeboot reset` if you no longer need that cluster.',
    symptoms: ['[ERROR FileAvailable-', 'kube-apiserver.yaml already exists'],
  },
  'leftover-bridge': {
    title: 'A network interface is left over from an earlier cluster',
    explanation: "Its address is outside the range of this node's pods, and the CNI plugin will not change it.",
    fix: 'Delete the interface.',
    symptoms: ['"cni0" already has an IP address different from'],
  },
  'etcd-directory-not-empty': {
    title: "etcd's data directory is not empty",
    explanation: "etcd would start with the old cluster's data. `lost+found` is ignored.",
    fix: "Move the data away. `nodeboot reset` deletes it, but only while this host is still that cluster's control plane.",
    symptoms: ['/var/lib/etcd is not empty'],
  },
  'external-etcd-files': {
    title: 'A certificate file for the external etcd is missing',
    explanation: 'The API server needs the files listed in `etcd.external`.',
    fix: 'Copy them to this host.',
    symptoms: ['[ERROR ExternalEtcdClientCertificates]'],
  },
  'external-etcd-version': {
    title: 'The external etcd is too old, or its version is unknown',
    explanation: 'As with kubeadm, the oldest supported version is 3.5.24.',
    fix: 'Upgrade etcd, or ignore `ExternalEtcdVersion`.',
    symptoms: ['[ERROR ExternalEtcdVersion]'],
  },
  'host-fixed': {
    title: 'nodeboot changed the host',
    explanation:
      'Each change is listed, and each edited file is backed up first. With `--dry-run`, changes are only shown.',
    fix: 'No action is needed.',
  },
  'fix-declined': {
    title: 'Preflight did not make a change',
    explanation:
      'The change failed or was unsafe, such as restarting a runtime with running containers, or turning off swap that does not fit in memory.',
    fix: 'Resolve the problem that the finding names, or make the change manually.',
  },
} satisfies FindingDefinitions;
