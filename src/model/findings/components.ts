import type { FindingDefinitions } from './definition.ts';

export const componentFindings = {
  'kubelet-exits': {
    title: 'The kubelet exits',
    explanation:
      'The finding quotes its last error. A flag or configuration error is reported at the first exit; any other must repeat while the runtime is healthy.',
    fix: 'Fix the error, and run the command again. No reset is needed.',
    symptoms: ['The kubelet is not healthy after', 'failed to run Kubelet', 'failed to load kubelet config file'],
  },
  'kubelet-unknown-flag': {
    title: 'The kubelet does not recognize a flag',
    explanation: 'Kubernetes removes old flags, such as `--network-plugin`, and the kubelet then fails to start.',
    fix: 'Remove the flag from `nodeRegistration.kubeletExtraArgs`, or from the file that the finding names.',
    symptoms: ['failed to parse kubelet flag: unknown flag'],
  },
  'kubelet-label-refused': {
    title: 'The kubelet is not allowed to set a node label',
    explanation: 'Only an administrator may set most labels under `kubernetes.io` and `k8s.io`, including roles.',
    fix: 'Remove it from `--node-labels`, and set it with `kubectl label node` after the node has joined.',
    symptoms: ["unknown 'kubernetes.io' or 'k8s.io' labels"],
  },
  'kubelet-stopped': {
    title: 'The kubelet is not running',
    explanation: 'Its service is stopped or missing, so no pods are started or restarted on this node.',
    fix: 'Start the service. If it is missing, run the `init` or `join` command again.',
    symptoms: ['The kubelet is not running', 'Kubelet stopped posting node status'],
  },
  'kubelet-not-registered': {
    title: 'The kubelet cannot register its Node',
    explanation:
      'The kubelet is running, but cannot get its certificate or create its Node. An error about the anonymous user means that its certificate is not approved yet.',
    fix: 'Check that the node name matches any `--hostname-override`, that its labels and taints are allowed, and that the controller manager is running.',
    symptoms: ['Unable to register node'],
  },
  'component-exits': {
    title: 'A control-plane component exits',
    explanation:
      'The finding quotes its last error. A flag or configuration error is reported at the first exit; any other must repeat while its dependencies are healthy. nodeboot keeps waiting after timeouts and lost leader elections.',
    fix: 'Fix the error, and run the command again. No reset is needed.',
    symptoms: [
      'CrashLoopBackOff',
      '6443: connect: connection refused',
      'A control plane component may have crashed or exited',
    ],
  },
  'component-unknown-flag': {
    title: 'A control-plane component does not recognize a flag',
    explanation: 'The flag is misspelled, or was removed in this version.',
    fix: "Remove it from the component's `extraArgs` or patch, and run the command again. No reset is needed.",
    symptoms: ['unknown flag: --', 'flag provided but not defined'],
  },
  'component-file-missing': {
    title: 'A control-plane component cannot find a file',
    explanation: 'A static pod sees only the host paths that are mounted into it.',
    fix: "Create the file, and add it or its directory to the component's `extraVolumes`.",
  },
  'component-port-taken': {
    title: "A component's port is in use",
    explanation: 'Another program listens on it, or a copy of the component from an earlier installation.',
    fix: 'Stop that program, or choose another port.',
    symptoms: ['bind: address already in use'],
  },
  'component-address-missing': {
    title: 'A component cannot listen on its address',
    explanation: 'No interface has the address. It is a public address behind NAT or a placeholder, or it has changed.',
    fix: 'Advertise a local address. Put a public one in `apiServer.certSANs` or `controlPlaneEndpoint`.',
    symptoms: ['bind: cannot assign requested address'],
  },
  'component-stopped': {
    title: 'A control-plane component keeps being killed',
    explanation:
      "It logs no error of its own. The kubelet kills a container when a probe fails, when two manifests define the same pod, or when its cgroup driver differs from the runtime's.",
    fix: "Run `nodeboot doctor`, which checks the last two, and read the kubelet's log.",
    symptoms: ['Pod sandbox changed', 'CrashLoopBackOff'],
  },
  'component-probe-refused': {
    title: "A control-plane component rejects the kubelet's probe",
    explanation:
      'The kubelet kills it every few minutes. Probes have no credentials, so `--anonymous-auth=false` causes this on the API server.',
    fix: 'Allow anonymous requests to `/livez` and `/readyz` with `--authentication-config`, or patch the probes.',
    symptoms: ['HTTP probe failed with statuscode: 401'],
  },
  'component-unhealthy': {
    title: 'A control-plane component is running but not healthy',
    explanation: 'It fails its probe: it is still starting, a dependency is down, or it listens on another address.',
    fix: 'Read its last error. On a slow host, raise `timeouts.controlPlaneComponentHealthCheck`.',
    symptoms: ['failed while waiting for the control plane to start'],
  },
  'pod-manifest-refused': {
    title: 'The kubelet rejects a static pod manifest',
    explanation: 'The file is not a valid Pod, usually because of a patch, an `extraVolumes` entry or a manual edit.',
    fix: 'Correct the file, or the setting or patch that it comes from. The kubelet reads it again by itself.',
    symptoms: ['Could not process manifest file'],
  },
  'pod-not-admitted': {
    title: 'The kubelet does not admit a static pod',
    explanation: 'The pod requests more CPU or memory than the node has available, or something that the node forbids.',
    fix: "Lower the pod's requests or the kubelet's reservations, or use a larger host.",
    symptoms: ["Node didn't have enough resource"],
  },
  'pod-volume-fails': {
    title: "A static pod's volume cannot be mounted",
    explanation: 'Usually a `hostPath` does not exist, or does not match its `pathType`.',
    fix: 'Create the path or correct the `extraVolumes` entry, and run the command again. No reset is needed.',
    symptoms: ['hostPath type check failed'],
  },
  'pod-image-unavailable': {
    title: "The kubelet cannot get a static pod's image",
    explanation: 'The image is not on the host, and the pull fails or is not allowed.',
    fix: 'Correct the image name, restore access to the registry, or import the image.',
    symptoms: ['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull'],
  },
  'pod-sandbox-fails': {
    title: "The runtime cannot create a static pod's sandbox",
    explanation: 'The pause image is missing, the cgroup drivers differ, or the OCI runtime fails.',
    fix: 'Fix the error that the runtime reports, and restart it.',
    symptoms: ['CreatePodSandboxError'],
  },
  'pod-not-started': {
    title: 'The kubelet does not start a static pod',
    explanation:
      'The manifest exists, but no container was created. The finding quotes any reason that the kubelet logged.',
    fix: 'Fix the error that the kubelet reports. A single error about a missing cgroup directory clears on the next retry.',
    symptoms: ['Skipping pod synchronization', 'CreateContainerError'],
  },
} satisfies FindingDefinitions;
