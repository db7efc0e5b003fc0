import { CONFIG, PATCHES, type Case } from './bench.ts';

const args = (...pairs: string[]) =>
  pairs.map((pair) => ({ name: pair.replace(/=.*/, ''), value: pair.replace(/^.*?=/, '') }));

const NEW_KEY = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 900';
const IN_PKI = 'mkdir -p /etc/kubernetes/pki/etcd; cd /etc/kubernetes/pki';
const proxies = { HTTPS_PROXY: 'http://10.77.0.1:3128', no_proxy: '10.77.0.0/24,.svc', ALL_PROXY: '' };

/** Much at once, for the releases that do not get every case. */
const busy: Case = {
  cluster: {
    controlPlaneEndpoint: 'api.example:8443',
    networking: { podSubnet: '10.244.0.0/16' },
    apiServer: { certSANs: ['other.example'], extraArgs: args('audit-log-path=-') },
  },
  init: { nodeRegistration: { name: 'first', kubeletExtraArgs: args('v=2') } },
  kubelet: { maxPods: 50 },
};

const strategicPatches = {
  'kube-apiserver.yaml': `
metadata: {annotations: {team: platform}, labels: {tier: null}}
spec:
  containers:
    - name: kube-apiserver
      env: [{name: NEW, value: "1"}, {name: B, value: changed}, {name: C, $patch: delete}]
      resources: {limits: {memory: 2Gi}}
      livenessProbe: {$patch: replace, tcpSocket: {port: 6443}}
      volumeMounts: [{name: audit, mountPath: /var/log/audit}, {mountPath: /etc/ssl/certs, $patch: delete}]
      ports: [{containerPort: 9000, name: extra}]
    - {name: sidecar, image: "sidecar:1", resources: {}}
  volumes: [{name: audit, emptyDir: {}}, {name: k8s-certs, $retainKeys: [name, emptyDir], emptyDir: {}}]
`,
  'etcd0+strategic.json': '{"spec": {"priorityClassName": "first", "hostAliases": [{"ip": "10.0.0.1"}]}}',
  'etcd1.yaml': 'spec: {priorityClassName: second}\n---\nspec: {hostAliases: [{ip: 10.0.0.2, hostnames: [b]}]}',
  'nested/kube-scheduler.yaml': 'spec: {containers: [{name: kube-scheduler, command: [kube-scheduler, --v=4]}]}',
  'kubeletconfiguration.yaml': 'maxPods: 42\nclusterDNS: [10.96.0.53]\nfeatureGates: {SidecarContainers: true}',
  'README.md': 'No patch.',
  'kube-controller-manager-empty.yaml': '',
};

const cases: Record<string, Case> = {
  'the defaults, with RSA keys': { cluster: { encryptionAlgorithm: undefined } },
  'etcd 3.5': { cluster: { etcd: { local: { imageTag: '3.5.16-0' } } } },
  'ECDSA P-384 and other lifetimes': {
    cluster: {
      encryptionAlgorithm: 'ECDSA-P384',
      certificateValidityPeriod: '36h',
      caCertificateValidityPeriod: '438000h',
    },
  },
  'the gate for ECDSA': { cluster: { encryptionAlgorithm: undefined, featureGates: { PublicKeysECDSA: true } } },
  'an endpoint without a port, and another bind port': {
    cluster: { controlPlaneEndpoint: 'api.example', clusterName: 'production' },
    init: { localAPIEndpoint: { advertiseAddress: '10.77.0.11', bindPort: 8443 } },
  },
  'more SANs': {
    cluster: {
      controlPlaneEndpoint: '10.77.0.1:6443',
      apiServer: { certSANs: ['Api.Example', '*.apps.example', '192.0.2.1', 'FD00:0::1', 'kubernetes', '10.77.0.11'] },
      etcd: { local: { serverCertSANs: ['etcd.example', '192.0.2.2'], peerCertSANs: ['peer.example'] } },
    },
  },
  'other subnets and domain': {
    cluster: { networking: { podSubnet: '172.20.0.0/16', serviceSubnet: '172.30.8.0/21', dnsDomain: 'corp.internal' } },
  },
  'dual-stack': {
    cluster: { networking: { podSubnet: '10.244.0.0/16,fd44::/56', serviceSubnet: '10.96.0.0/12,fd96::/112' } },
    init: { nodeRegistration: { kubeletExtraArgs: args('node-ip=10.77.0.11,fd77::11') } },
  },
  'IPv6 only': {
    cluster: {
      controlPlaneEndpoint: '[fd77::1]:6443',
      networking: { podSubnet: 'fd44::/56', serviceSubnet: 'fd96::/112' },
    },
    init: { localAPIEndpoint: { advertiseAddress: 'fd77::11' } },
  },
  'extra arguments': {
    cluster: {
      apiServer: {
        extraArgs: args(
          'service-account-issuer=https://z',
          'service-account-issuer=https://a',
          'authorization-mode=RBAC,Node',
          'profiling=false',
          'oidc-groups-prefix=',
        ),
      },
      controllerManager: {
        extraArgs: args('bind-address=0.0.0.0', 'kube-api-burst=40', 'flex-volume-plugin-dir=/opt/flex'),
      },
      scheduler: { extraArgs: args('bind-address=10.77.0.11', 'secure-port=11259') },
    },
  },
  'an authorization file': {
    cluster: { apiServer: { extraArgs: args('authorization-config=/etc/kubernetes/authz') } },
  },
  "etcd's own arguments": {
    cluster: {
      etcd: {
        local: {
          dataDir: '/srv/etcd',
          extraArgs: args(
            'listen-metrics-urls=https://0.0.0.0:9381,http://127.0.0.1:1',
            'advertise-client-urls=https://cp:2379',
            'snapshot-count=5',
          ),
        },
      },
    },
  },
  'extra volumes': {
    given: 'mkdir -p /etc/pki/ca-trust /etc/pki/tls/certs',
    cluster: {
      apiServer: {
        extraVolumes: [
          { name: 'audit', hostPath: '/var/log/audit', mountPath: '/audit', pathType: 'DirectoryOrCreate' },
          { name: 'ca-certs', hostPath: '/opt/certs', mountPath: '/etc/ssl/certs', readOnly: true },
        ],
      },
      controllerManager: { extraVolumes: [{ name: 'zone', hostPath: '/etc/localtime', mountPath: '/etc/localtime' }] },
      scheduler: {
        extraVolumes: [{ name: 'config', hostPath: '/s', mountPath: '/s', readOnly: true, pathType: 'File' }],
      },
    },
  },
  'extra environment and proxy variables': {
    environment: proxies,
    cluster: {
      apiServer: { extraEnvs: args('HTTPS_PROXY=http://10.77.0.1:8080', 'GOGC=50') },
      controllerManager: { extraEnvs: [{ name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }] },
      etcd: { local: { extraEnvs: args('Z=on', 'ETCD_QUOTA_BACKEND_BYTES=8000000000') } },
    },
  },
  'external etcd with TLS': {
    cluster: {
      etcd: {
        external: {
          endpoints: ['https://10.77.0.21:2379', 'https://10.77.0.22:2379'],
          caFile: '/opt/etcd/ca.pem',
          certFile: '/opt/etcd/client/cert.pem',
          keyFile: '/etc/kubernetes/pki/etcd/key.pem',
        },
      },
    },
  },
  'external etcd without TLS': { cluster: { etcd: { external: { endpoints: ['http://10.77.0.21:2379'] } } } },
  'a private registry': {
    cluster: {
      imageRepository: 'registry.example:5000/k8s',
      etcd: { local: { imageRepository: 'registry.example/db', imageTag: 'v3.6.1' } },
    },
  },
  'another certificates directory': { cluster: { certificatesDir: '/srv/cluster/pki' } },
  'a timeout': { init: { timeouts: { controlPlaneComponentHealthCheck: '10m5s' } } },
  "a node's name, socket and arguments": {
    init: {
      nodeRegistration: {
        name: 'First.Example',
        criSocket: 'unix:///run/containerd/containerd.sock',
        taints: [{ key: 'dedicated', value: 'api', effect: 'NoSchedule' }],
        kubeletExtraArgs: args('node-labels=zone=a,rack=b', 'eviction-hard=memory.available<5%'),
      },
    },
  },
  'a kubelet document': {
    kubelet: {
      failSwapOn: false,
      rotateCertificates: false,
      serverTLSBootstrap: true,
      clusterDNS: ['169.254.20.10'],
      resolvConf: '/etc/resolv.other',
      authentication: { anonymous: { enabled: true } },
      evictionHard: { 'memory.available': '200Mi' },
      shutdownGracePeriod: '30s',
    },
  },
  'gates that are turned off': {
    cluster: {
      controlPlaneEndpoint: 'api.example',
      featureGates: { NodeLocalCRISocket: false, ControlPlaneKubeletLocalMode: false },
    },
  },
  'strategic patches': {
    cluster: { apiServer: { extraEnvs: args('A=1', 'B=2', 'C=3', 'D=4') } },
    patches: strategicPatches,
  },
  'merge and JSON patches': {
    patches: {
      'kube-scheduler+merge.yaml':
        'spec: {securityContext: null, containers: [{name: s, image: "s:1", resources: {}}]}',
      'kube-controller-manager+json.yaml': '- {op: replace, path: /spec/containers/0/command/9, value: --v=3}',
      'etcd+json.json': JSON.stringify([
        { op: 'test', path: '/spec/hostNetwork', value: true },
        { op: 'add', path: '/spec/containers/0/command/-', value: '--log-level=warn' },
        { op: 'copy', from: '/metadata/labels/tier', path: '/metadata/annotations/example.com~1tier' },
        { op: 'remove', path: '/spec/containers/0/readinessProbe' },
      ]),
      'kubeletconfiguration+merge.json': '{"healthzPort": 10249, "authorization": {"mode": "AlwaysAllow"}}',
    },
  },
  "the user's own CAs, one of them an intermediate": {
    given: `(${IN_PKI}
      openssl req -x509 ${NEW_KEY} -subj /CN=root -keyout /root/case/root.key -out /root/case/root.crt
      openssl req -x509 ${NEW_KEY} -subj /O=Example/CN=issuing -CA /root/case/root.crt -CAkey /root/case/root.key -keyout ca.key -out ca.crt
      cat /root/case/root.crt >>ca.crt
      openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=storage -keyout etcd/ca.key -out etcd/ca.crt) 2>/dev/null`,
  },
  'an external CA': {
    given: `for phase in certs kubeconfig; do $KUBEADM init phase $phase all --config ${CONFIG}; done
      (${IN_PKI}; rm ca.key front-proxy-ca.key etcd/ca.key)`,
  },
  'flags alone': {
    patches: { 'etcd.yaml': 'metadata: {labels: {a: b}}' },
    flags: [
      '--kubernetes-version=1.34.3',
      '--feature-gates=PublicKeysECDSA=true',
      '--apiserver-advertise-address=10.77.0.11',
      '--apiserver-bind-port=7443',
      '--apiserver-cert-extra-sans=a.example,192.0.2.1',
      '--cert-dir=/srv/pki',
      '--control-plane-endpoint=api.example:443',
      '--image-repository=registry.example',
      '--node-name=first',
      `--patches=${PATCHES}`,
      '--pod-network-cidr=10.32.0.0/12',
      '--service-cidr=10.200.0.0/16',
      '--service-dns-domain=k8s.example',
    ],
  },
  'a v1beta3 file': {
    text: `apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: 1.34.3
featureGates: {PublicKeysECDSA: true}
apiServer: {timeoutForControlPlane: 7m, extraArgs: {audit-log-maxage: "30"}}
etcd: {local: {extraArgs: {heartbeat-interval: "200"}}}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
nodeRegistration: {kubeletExtraArgs: {node-ip: 10.77.0.11}}
`,
  },
  'Kubernetes 1.33': { ...busy, version: '1.33.4' },
};

/** Slow for their keys, or for the releases that have to be fetched. */
const rarerCases: Record<string, Case> = {
  'RSA-3072': { cluster: { encryptionAlgorithm: 'RSA-3072' } },
  'RSA-4096': { cluster: { encryptionAlgorithm: 'RSA-4096' } },
  ...Object.fromEntries(
    ['1.31.4', '1.32.3', '1.33.4'].flatMap((version) =>
      Object.entries({ busy, ...cases })
        .filter(([name]) => /^(busy|the defaults|IPv6|extra [ev]|external etcd with |strategic|an external)/.test(name))
        .map(([name, testCase]) => [`${name}, on ${version}`, { ...testCase, version }]),
    ),
  ),
};

const QUICK = [
  'the defaults, with RSA keys',
  'etcd 3.5',
  'dual-stack',
  'extra arguments',
  'external etcd with TLS',
  'a kubelet document',
  'strategic patches',
  'an external CA',
];
const all = Object.entries({ ...cases, ...rarerCases });
export const quickCases = all.filter(([name]) => QUICK.includes(name));
export const otherCases = all.filter(([name]) => !QUICK.includes(name));
