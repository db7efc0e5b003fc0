import type { FindingDefinitions } from './definition.ts';

export const runtimeFindings = {
  'runtime-missing': {
    title: 'No container runtime is installed',
    explanation: 'The kubelet needs a CRI runtime, and this host has neither its socket nor its binary.',
    fix: "Install containerd or CRI-O, or give another runtime's socket with `--cri-socket`.",
    symptoms: ['container runtime is not running'],
  },
  'runtime-not-running': {
    title: 'The container runtime is not responding',
    explanation: 'Its socket is missing, refuses connections or times out: the runtime is stopped, crashing or hung.',
    fix: "Start the runtime's service and enable it at boot (`--fix` does this). If it keeps exiting, read its log.",
    symptoms: ['container runtime is not running', '[ERROR CRI]'],
  },
  'runtime-not-ready': {
    title: 'The container runtime is not ready',
    explanation: 'Its RuntimeReady condition is false, so the kubelet would not start pods.',
    fix: "Fix the error in the condition's message or the runtime's log.",
    symptoms: ['Container runtime not ready'],
  },
  'runtime-not-enabled': {
    title: 'The container runtime does not start at boot',
    explanation: 'It is running now, but the node would stay down after a reboot.',
    fix: 'Enable its service, as `init` and `join` do. If it has none, define one.',
  },
  'runtime-too-old': {
    title: 'The container runtime is too old for this kubelet',
    explanation:
      'From 1.38 the kubelet must ask the runtime for its cgroup driver, which containerd 1.x cannot answer.',
    fix: 'Upgrade the runtime before the kubelet.',
  },
  'runtime-call-failed': {
    title: 'A call to the container runtime failed',
    explanation: "The evidence shows the runtime's error.",
    fix: "Read the runtime's log, fix the cause, and run the command again.",
  },
  'runtime-outside-host': {
    title: "The runtime's socket is mounted from outside this container",
    explanation:
      "Pods would start on the container's host, which lacks this node's files, and a reset would remove that host's pods.",
    fix: "Run a runtime inside the container, and do not mount the host's socket.",
  },
  'runtime-on-overlayfs': {
    title: "containerd's root is on an unsupported file system",
    explanation: 'The overlayfs snapshotter cannot create containers on top of overlayfs or NFS.',
    fix: "Mount an ext4 or XFS volume at containerd's root, or use the `native` snapshotter.",
    symptoms: ['failed to mount rootfs component', 'overlayfs: upper fs missing required features'],
  },
  'runtime-proxy': {
    title: "The container runtime's proxy settings are incomplete",
    explanation:
      "The runtime has its own environment. Without this shell's proxy, its pulls fail even though curl works. With a proxy and an incomplete NO_PROXY, its CNI plugins cannot reach the API server.",
    fix: "Set the variables from the finding in the runtime's service, and restart it.",
    symptoms: ['error getting ClusterInformation'],
  },
  'cri-plugin-disabled': {
    title: "containerd's CRI plugin is disabled",
    explanation:
      "Docker's containerd package lists `cri` in `disabled_plugins`. The plugin also fails to load if its settings are invalid.",
    fix: "Remove it from `disabled_plugins` and restart containerd (`--fix` does this). Otherwise read containerd's log.",
    symptoms: ['unknown service runtime.v1.RuntimeService', 'failed to load plugin', '[ERROR CRI]'],
  },
  'cgroup-driver-mismatch': {
    title: 'The kubelet and the runtime use different cgroup drivers',
    explanation: 'Pods fail to start, or are killed repeatedly with no clear error.',
    fix: "Remove `cgroupDriver` so that the kubelet uses the runtime's driver, or change the runtime's (`--fix` does this for containerd).",
    symptoms: ['expected cgroupsPath to be of format', 'Pod sandbox changed'],
  },
  'cgroup-driver-needs-systemd': {
    title: 'The systemd cgroup driver is set on a host without systemd',
    explanation: 'That driver creates cgroups through systemd, so no pod can start.',
    fix: 'Use `cgroupfs` in both the kubelet and the runtime. `--fix` changes containerd.',
    symptoms: ['systemd not running on this host'],
  },
  'cgroup-driver-unsuited': {
    title: 'The runtime uses the cgroupfs driver on a systemd host',
    explanation:
      'The kubelet uses the same driver, so the node works, but two cgroup managers can be unstable under load.',
    fix: 'Set `SystemdCgroup = true` in containerd before the node runs pods (`--fix` does this).',
  },
  'sandbox-image-unavailable': {
    title: "The runtime's sandbox image is unavailable",
    explanation:
      "Every pod needs the pause image in the runtime's own configuration. `imageRepository` does not change it.",
    fix: "Import that image, or configure one that can be pulled (containerd's `sandbox_image`, or `pinned_images.sandbox` from 2.0) and restart the runtime.",
    symptoms: ['failed to get sandbox image', 'detected that the sandbox image'],
  },
  'sandbox-cannot-start': {
    title: 'The runtime cannot start a pod',
    explanation: 'Preflight tried to start an empty pod on the host network, and the runtime failed.',
    fix: 'Fix the error that the runtime reports.',
    symptoms: ['OCI runtime create failed'],
  },
  'cni-plugin-missing': {
    title: "A CNI plugin is missing from the runtime's plugin directory",
    explanation:
      'Pods need `loopback` and each plugin in the CNI configuration. Distributions install them in different directories.',
    fix: 'Install the CNI plugins, or point the runtime at their directory.',
    symptoms: ['failed to find plugin'],
  },
  'image-absent': {
    title: 'An image is missing, and pulls are disabled',
    explanation: '`imagePullPolicy` is `Never`, so nodeboot does not pull it. The kubelet will still try to.',
    fix: 'Import the image, or allow pulls.',
  },
  'image-not-found': {
    title: 'The registry does not have an image',
    explanation: 'The version does not exist, or a mirror lacks the image or stores it under another path.',
    fix: "Compare `nodeboot config images list` with the registry's contents.",
    symptoms: ['failed to resolve reference'],
  },
  'image-pull-failed': {
    title: 'An image could not be pulled',
    explanation: "The evidence shows the runtime's error.",
    fix: 'Fix the cause, or import the image beforehand.',
    symptoms: ['failed to pull image', '[ERROR ImagePull]'],
  },
  'registry-dns': {
    title: "The registry's name does not resolve",
    explanation: 'The name is misspelled, or this host has no working DNS server.',
    fix: 'Fix DNS, configure a proxy for the runtime, or import the images beforehand.',
    symptoms: ['no such host'],
  },
  'registry-unreachable': {
    title: 'The registry is unreachable',
    explanation: "The connection to the registry or the runtime's proxy was refused, had no route or timed out.",
    fix: 'Allow the connection, set `imageRepository` to a mirror, or import the images beforehand.',
    symptoms: ['failed to do request'],
  },
  'registry-tls': {
    title: 'The TLS connection to the registry failed',
    explanation: 'It uses plain HTTP, or its certificate is expired, for another name or from an unknown CA.',
    fix: "Check the clock. In the runtime's configuration, add the CA or allow HTTP for that registry.",
    symptoms: ['x509: certificate signed by unknown authority', 'server gave HTTP response to HTTPS client'],
  },
  'registry-denied': {
    title: 'The registry denies access',
    explanation:
      'It requires credentials. Many registries give the same response for a repository that does not exist.',
    fix: "Check the image name, and add the credentials to the runtime's configuration.",
    symptoms: ['pull access denied'],
  },
} satisfies FindingDefinitions;
