import { test } from '../lab/fixture.ts';
import { expectSameObjects, type Scenario } from './support/objects.ts';

const scenarios: Record<string, Scenario> = {
  'ECDSA and uploaded certificates': {
    config: { cluster: { encryptionAlgorithm: 'ECDSA-P256' } },
    args: ['--upload-certs'],
  },
  'Kubernetes 1.31': { host: { kubernetes: '1.31.4' } },
  'Kubernetes 1.32': { host: { kubernetes: '1.32.3' } },
  'Kubernetes 1.33': { host: { kubernetes: '1.33.4' } },
  'no addons and no taint': {
    config: {
      cluster: { dns: { disabled: true }, proxy: { disabled: true } },
      init: { nodeRegistration: { name: 'cp', taints: [] } },
    },
  },
  "dual-stack, a patch, and the user's own documents and tokens": {
    host: {
      family: 'dual',
      files: {
        '/root/patches/corednsdeployment.yaml':
          'spec: {replicas: 1, template: {spec: {containers: [{name: coredns, ports: [{containerPort: 53, hostPort: 5353}]}]}}}',
      },
    },
    config: {
      cluster: {
        clusterName: 'production',
        networking: {
          podSubnet: '10.244.0.0/16,fd44::/56',
          serviceSubnet: '10.100.0.0/16,fd96::/112',
          dnsDomain: 'corp.internal',
        },
        apiServer: { certSANs: ['api.example'], extraArgs: [{ name: 'profiling', value: 'false' }] },
        dns: { imageRepository: 'registry.example', imageTag: 'v1.11.1' },
      },
      init: {
        patches: { directory: '/root/patches' },
        nodeRegistration: {
          name: 'cp',
          ignorePreflightErrors: ['ImagePull'],
          imagePullPolicy: 'Never',
          taints: [{ key: 'dedicated', value: 'api', effect: 'PreferNoSchedule' }],
          kubeletExtraArgs: [{ name: 'node-labels', value: 'zone=a' }],
        },
        bootstrapTokens: [
          {
            token: 'abcdef.7f2m0c4v8b1n6z5w',
            description: 'For ever',
            ttl: '0s',
            groups: ['system:bootstrappers:rack'],
          },
        ],
      },
      kubelet: { maxPods: 50, failSwapOn: false },
      proxy: { mode: 'nftables', metricsBindAddress: '0.0.0.0:10249' },
    },
  },
};

test.for(Object.entries(scenarios))("init leaves kubeadm's objects for %s", async ([, scenario], { lab }) => {
  await expectSameObjects(lab, scenario);
});
