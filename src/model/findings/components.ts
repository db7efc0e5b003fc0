import type { FindingDefinitions } from './definition.ts';

const RUN_AGAIN = 'Then run the same command again; no reset is needed.';

export const componentFindings = {
  'kubelet-exits': {
    title: 'The kubelet exits',
    explanation:
      'The finding quotes its last words. One exit counts when they are about a flag or the configuration; any other must repeat while the runtime is healthy.',
    fix: `Correct what it complains of. ${RUN_AGAIN}`,
  },
  'kubelet-unknown-flag': {
    title: 'The kubelet does not know a flag',
    explanation: 'Kubernetes removes old flags, such as `--network-plugin`, and the kubelet then refuses to start.',
    fix: 'Remove the flag from `nodeRegistration.kubeletExtraArgs`, or from the file that the finding names.',
  },
  'kubelet-label-refused': {
    title: 'The kubelet may not give itself a label',
    explanation:
      'Most labels under `kubernetes.io` and `k8s.io`, roles among them, are only for an administrator to set.',
    fix: 'Remove it from `--node-labels`, and set it with `kubectl label node` once the node has joined.',
  },
  'kubelet-stopped': {
    title: 'The kubelet is not running',
    explanation: 'Its service is stopped or missing, so no pod on this node is started or looked after.',
    fix: 'Start the service. If there is none, run the `init` or `join` command again.',
  },
  'kubelet-not-registered': {
    title: 'The cluster turns the kubelet away',
    explanation:
      'The kubelet runs, but cannot get its certificate or create its Node. The finding quotes the answer. A refusal of the anonymous user means that its certificate has not been approved yet.',
    fix: 'Check that the node name matches any `--hostname-override`, that labels and taints are allowed, and that the controller manager runs.',
  },
  'component-exits': {
    title: 'A control-plane component exits',
    explanation:
      'The finding quotes its last words. One exit counts when they are about a flag or the configuration; any other must repeat while what the component depends on is healthy. Timeouts and lost leadership never end a wait.',
    fix: `Correct what it complains of. ${RUN_AGAIN}`,
  },
  'component-unknown-flag': {
    title: 'A control-plane component does not know a flag',
    explanation: 'The flag is misspelt, or this version no longer has it.',
    fix: `Remove it from the component's \`extraArgs\` or patch. ${RUN_AGAIN}`,
  },
  'component-file-missing': {
    title: 'A control-plane component cannot find a file',
    explanation: 'A static pod sees only the paths of the host that are mounted into it.',
    fix: "Create the file, and add it or its directory to the component's `extraVolumes`.",
  },
  'component-port-taken': {
    title: 'The port of a component is in use',
    explanation: 'Another program listens there, or a copy of the component from an earlier installation.',
    fix: 'Stop that program, or choose another port.',
  },
  'component-address-missing': {
    title: 'A component cannot listen on its address',
    explanation: 'No interface has the address. It is a public one behind NAT, a placeholder, or has changed.',
    fix: 'Advertise a local address, and put a public one in `apiServer.certSANs` or `controlPlaneEndpoint`.',
  },
  'component-stopped': {
    title: 'Something keeps stopping a control-plane component',
    explanation:
      "It ends without a complaint of its own. The kubelet does this when a probe fails, when two manifests define one pod, and when its cgroup driver is not the runtime's.",
    fix: "Run `nodeboot doctor`, which checks the last two, and read the kubelet's log.",
  },
  'component-probe-refused': {
    title: "A control-plane component turns down the kubelet's probe",
    explanation:
      'It works for some minutes, until the kubelet kills it, and so on for ever. Probes carry no credentials, so `--anonymous-auth=false` does this to the API server.',
    fix: 'Allow anonymous requests to `/livez` and `/readyz` with `--authentication-config`, or patch the probes.',
  },
  'component-unhealthy': {
    title: 'A control-plane component runs but is not healthy',
    explanation: 'It fails its probe: it is still starting, lacks something that it needs, or listens elsewhere.',
    fix: 'Read its last complaint. On a slow host, raise `timeouts.controlPlaneComponentHealthCheck`.',
  },
  'pod-manifest-refused': {
    title: 'The kubelet refuses a static pod manifest',
    explanation: 'The file is not a valid Pod. A patch, an `extraVolumes` entry or a hand edit usually made it so.',
    fix: `Correct the field that the kubelet names. ${RUN_AGAIN}`,
  },
  'pod-not-admitted': {
    title: 'The kubelet does not admit a static pod',
    explanation: 'The pod asks for more CPU or memory than the node has to give, or for something that it forbids.',
    fix: "Lower the pod's requests or the kubelet's reservations, or use a larger host.",
  },
  'pod-volume-fails': {
    title: 'A volume of a static pod cannot be mounted',
    explanation: 'Most often a `hostPath` does not exist, or is not of its `pathType`.',
    fix: `Create the path, or correct the \`extraVolumes\` entry. ${RUN_AGAIN}`,
  },
  'pod-image-unavailable': {
    title: 'The kubelet cannot get the image of a static pod',
    explanation: 'The image is not on the host, and cannot or may not be pulled.',
    fix: 'Correct the name, mend the way to the registry, or import the image.',
  },
  'pod-sandbox-fails': {
    title: 'The runtime cannot make the sandbox of a static pod',
    explanation: 'The pause image is missing, the cgroup drivers disagree, or the OCI runtime fails.',
    fix: 'Mend what the runtime reports, and restart it.',
  },
  'pod-not-started': {
    title: 'The kubelet does not start a static pod',
    explanation:
      'The manifest is there and no container has come of it. The finding quotes any reason that the kubelet gave.',
    fix: 'Mend what the kubelet reports. One error about a missing cgroup directory passes at its next attempt.',
  },
} satisfies FindingDefinitions;
