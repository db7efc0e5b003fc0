import type { FindingDefinitions } from './definition.ts';

export const runtimeFindings = {
  'runtime-missing': {
    title: 'No container runtime is installed',
    explanation: 'The kubelet runs pods through a CRI runtime, and this host has neither its socket nor its program.',
    fix: 'Install containerd or CRI-O, or name the socket of another runtime with `--cri-socket`.',
  },
  'runtime-not-running': {
    title: 'The container runtime does not answer',
    explanation: 'Its socket is absent, refuses connections or stays silent: the runtime is stopped, failing or hung.',
    fix: "Start the runtime's service and enable it at boot, which `--fix` does. If it will not stay up, read its log.",
  },
  'runtime-not-ready': {
    title: 'The container runtime says that it is not ready',
    explanation: 'It answers, but its RuntimeReady condition is false, so the kubelet would start no pod.',
    fix: "Mend what the condition's message and the runtime's log report.",
  },
  'runtime-not-enabled': {
    title: 'The container runtime does not start at boot',
    explanation: 'It runs now, but after a restart the node would stay down.',
    fix: 'Enable its service, which `--fix` does.',
  },
  'runtime-call-failed': {
    title: 'The container runtime failed a call',
    explanation: "The evidence holds the runtime's own words.",
    fix: "Read the runtime's log, mend the cause, and run the same command again.",
  },
  'runtime-outside-host': {
    title: "The runtime's socket belongs to the outer host",
    explanation:
      "nodeboot runs in a container, and the socket is mounted from outside. Pods would start on the outer host, where this node's files are not, and a reset would remove the outer host's pods.",
    fix: 'Run a runtime inside the container, and do not mount the outer one.',
  },
  'runtime-on-overlayfs': {
    title: "containerd's root lies on a file system that cannot hold overlays",
    explanation: 'The overlayfs snapshotter cannot work on top of overlayfs or NFS, so no container could be made.',
    fix: "Mount a volume with ext4 or XFS at containerd's root, or choose the `native` snapshotter.",
  },
  'runtime-proxy': {
    title: "The container runtime's proxy settings do not fit",
    explanation:
      "The runtime has its own environment. Without this shell's proxy its pulls fail where curl works. With a proxy and too short a NO_PROXY, the CNI plugins that it starts cannot reach the API server.",
    fix: "Set the variables that the finding gives in the runtime's service, and restart it.",
  },
  'cri-plugin-disabled': {
    title: "containerd's CRI plugin is off",
    explanation:
      "containerd answers, but not to CRI calls. Docker's package lists `cri` in `disabled_plugins`; the plugin also stays off when it rejects its own settings.",
    fix: 'Take it out of `disabled_plugins` and restart containerd, which `--fix` does. Otherwise read the log.',
  },
  'cgroup-driver-mismatch': {
    title: 'The kubelet and the runtime use different cgroup drivers',
    explanation: 'Pods then fail to start, or start and are killed again and again with no clear error.',
    fix: "Drop the explicit `cgroupDriver`, so that the node takes the runtime's, or change the runtime's, which `--fix` does for containerd.",
  },
  'cgroup-driver-needs-systemd': {
    title: 'The systemd cgroup driver is chosen on a host without systemd',
    explanation: 'That driver asks systemd for every cgroup, so under any other init no pod can start.',
    fix: 'Use `cgroupfs` in the kubelet and in the runtime. `--fix` changes containerd.',
  },
  'cgroup-driver-unsuited': {
    title: 'The runtime uses the cgroupfs driver under systemd',
    explanation:
      'The kubelet follows the runtime, so the node works; but two managers share the cgroup tree, which can be unstable under load.',
    fix: 'Set `SystemdCgroup = true` in containerd before the node runs pods, which `--fix` does.',
  },
  'sandbox-image-unavailable': {
    title: "The runtime's sandbox image cannot be had",
    explanation:
      "Every pod starts from the pause image that the runtime's own configuration names; `imageRepository` does not change it.",
    fix: 'Import that image, or name one that can be pulled (in containerd `sandbox_image`, from 2.0 `pinned_images.sandbox`) and restart the runtime.',
  },
  'sandbox-cannot-start': {
    title: 'The runtime cannot start a pod',
    explanation: "Preflight started an empty pod on the host's network, and the runtime failed. So would every pod.",
    fix: "Mend what the runtime's message reports.",
  },
  'cni-plugin-missing': {
    title: 'A CNI plugin is not where the runtime looks',
    explanation:
      "Pods with a network of their own need `loopback` and each plugin that the CNI configuration names, in the runtime's plugin directory. Distributions disagree on that directory.",
    fix: 'Install the CNI plugins, or point the runtime at the directory that holds them.',
  },
  'image-absent': {
    title: 'An image is not on this host and may not be pulled',
    explanation: '`imagePullPolicy` is `Never`, so nodeboot leaves it to the kubelet, which will try to pull it.',
    fix: 'Import the image, or allow pulls.',
  },
  'image-not-found': {
    title: 'The registry does not have an image',
    explanation: 'The version does not exist, or a mirror lacks the image or keeps it under another path.',
    fix: 'Compare `nodeboot config images list` with what the registry holds.',
  },
  'image-pull-failed': {
    title: 'An image could not be pulled',
    explanation: "The evidence holds the runtime's own words.",
    fix: 'Mend the cause, or import the image beforehand.',
  },
  'registry-dns': {
    title: "The registry's name does not resolve",
    explanation: 'The name is misspelt, or this host has no working DNS server.',
    fix: 'Mend DNS, give the runtime a proxy, or import the images beforehand.',
  },
  'registry-unreachable': {
    title: 'The registry cannot be reached',
    explanation:
      "The connection was refused, had no route or got no answer, at the registry or at the runtime's proxy.",
    fix: 'Open the way, name a mirror in `imageRepository`, or import the images beforehand.',
  },
  'registry-tls': {
    title: 'TLS to the registry failed',
    explanation: 'It speaks plain HTTP, or its certificate is from an unknown CA, for another name or out of date.',
    fix: 'Check the clock; install the CA, or allow HTTP for that registry, in the runtime.',
  },
  'registry-denied': {
    title: 'The registry denies access',
    explanation: 'It wants credentials. Many registries give the same answer for a repository that does not exist.',
    fix: "Check the image's name, and put the credentials in the runtime's configuration.",
  },
} satisfies FindingDefinitions;
