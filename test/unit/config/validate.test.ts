import { describe, expect, test } from 'vitest';
import { doc, initFrom, validationOf, KEY, PIN, TOKEN } from './support.ts';

const cluster = (body: string, version?: string) => doc('Cluster', body, version);
const init = (body: string) => doc('Init', body);
const join = (body: string) => doc('Join', `discovery: {${body}}`);
const kubeletArgument = (name: string, value: string) =>
  init(`nodeRegistration: {kubeletExtraArgs: [{name: ${name}, value: "${value}"}]}`);
const argument = (component: string, name: string, value: string, more = '') =>
  cluster(`${component}: {extraArgs: [{name: ${name}, value: "${value}"}], ${more}}`);

test('all problems come at once, in the order of the file', async () => {
  const text = [
    init('localAPIEndpoint:\n  bindPort: 70000\nnodeRegistraton:\n  imagePullPolicy: always'),
    cluster('apiServer:\n  certSANs:\n  - a b\n  - fine\n  - c:1\nnetworking:\n  serviceSubnet: 10.96.0.0/30'),
  ].join('---\n');
  expect((await validationOf(text)).map((line) => /line \d+: \S+/.exec(line)?.[0])).toEqual([
    'line 4: localAPIEndpoint.bindPort',
    'line 5: nodeRegistraton',
    'line 6: nodeRegistration.imagePullPolicy',
    'line 12: apiServer.certSANs[0]',
    'line 14: apiServer.certSANs[2]',
    'line 16: networking.serviceSubnet',
  ]);
});

describe('one error', () => {
  test.each([
    [cluster('podSubnet: 10.244.0.0/16'), 'It belongs at networking.podSubnet.'],
    [cluster('networking: {clusterName: a}'), 'It belongs at clusterName, at the top level.'],
    [cluster('etcd: {extraArgs: []}'), 'It belongs at etcd.local.extraArgs.'],
    [cluster('nodeRegistration: {}'), 'It belongs at nodeRegistration in InitConfiguration.'],
    [cluster('apiServer: {timeoutForControlPlane: 4m}'), 'It belongs at timeouts.controlPlaneComponentHealthCheck'],
    [cluster('cgroupDriver: systemd'), 'in KubeletConfiguration'],
    [cluster('networking: {pod_subnet: 10.244.0.0/16}'), 'Did you mean podSubnet?'],
    [cluster('proxy: {colour: red}'), 'The fields here are disabled.'],
    [cluster('constructor: 1'), 'constructor is not a field'],
    [cluster('kubernetesVersion: 1.30'), 'must be a full version such as v1.34.3, not "1.30"'],
    [cluster('kubernetesVersion: v1.30.9'), 'supports Kubernetes 1.31 and later'],
    [cluster('kubernetesVersion: ci/latest'), 'CI build'],
    [cluster('certificatesDir: pki'), 'must be an absolute path'],
    [cluster('imageRepository: https://mirror.example.test'), 'must be a registry'],
    [cluster('controlPlaneEndpoint: 192.0.2.300'), 'must be a host or host:port'],
    [cluster('controlPlaneEndpoint: "lb\u00a0"'), 'not "lb<U+00A0>"'],
    [cluster('encryptionAlgorithm: rsa4096'), 'Did you mean RSA-4096?'],
    [cluster('certificateValidityPeriod: 365d'), 'must be a duration in h, m or s'],
    [cluster('certificateValidityPeriod: 8760000h'), 'at most 292 years'],
    [cluster('networking: [a]'), 'networking must be a mapping of keys to values, not a list'],
    [cluster('networking: {podSubnet: "10.0.0.0/16,10.1.0.0/16"}'), 'an IPv4 and an IPv6 range'],
    [cluster('networking: {podSubnet: "fd00::/32"}'), 'contains more than 65536'],
    [cluster('featureGates: {PublicKeyECDSA: true}'), 'Did you mean PublicKeysECDSA?'],
    [cluster('featureGates: {RootlessControlPlane: true}'), 'config-unsupported'],
    [cluster('featureGates: {EtcdLearnerMode: false}'), 'config-unsupported'],
    [
      cluster('featureGates: {EtcdLearnerMode: true}\nkubernetesVersion: v1.34.0'),
      'not a feature gate of kubeadm v1.34.0',
    ],
    [cluster('featureGates: {NodeLocalCRISocket: false}\nkubernetesVersion: v1.36.0'), 'cannot be turned off'],
    [cluster('dns: {type: kube-dns}', 'v1beta2'), 'always CoreDNS'],
    [cluster('etcd: {local: {}, external: {endpoints: ["https://e:2379"]}}'), 'together with etcd.local'],
    [cluster('etcd: {external: {endpoints: []}}'), 'at least one URL'],
    [cluster('etcd: {external: {endpoints: ["e:2379"]}}'), 'endpoints[0] must be a URL'],
    [cluster('etcd: {external: {endpoints: ["https://e"], certFile: /c}}'), 'keyFile is missing'],
    [cluster('etcd: {external: {endpoints: ["http://e"], caFile: /a, certFile: /c, keyFile: /k}}'), 'https://'],
    [cluster('etcd: {external: {endpoints: ["https://e"], httpEndpoints: [e]}}'), 'httpEndpoints[0] must be a URL'],
    [cluster('scheduler: {extraVolumes: [{name: a, hostPath: /a}]}'), 'extraVolumes[0].mountPath is missing'],
    [cluster('scheduler: {extraArgs: [{name: v, value: [1]}]}'), 'must be a string, not a list'],
    [init('localAPIEndpoint: {advertiseAddress: cp.example.test}'), 'must be an IP address'],
    [init('nodeRegistration: {name: my_node}'), 'must be a DNS name'],
    [init('nodeRegistration: {criSocket: "tcp://localhost:1"}'), 'must be a socket'],
    [init('nodeRegistration: {taints: [{key: a}]}'), 'effect is missing'],
    [init('bootstrapTokens: [{ttl: 1h, expires: 2040-01-01T00:00:00Z}]'), 'together with ttl'],
    [init('bootstrapTokens: [{usages: [signing], groups: ["system:bootstrappers:a"]}]'), 'needs authentication'],
    [init(`bootstrapTokens: [{token: ${TOKEN}}, {token: ${TOKEN}}]`), 'the same id'],
    [cluster('caCertificateValidityPeriod: 0s'), 'longer than 0'],
    [kubeletArgument('node-ip', 'eth0'), 'must be an IP address'],
    [kubeletArgument('node-labels', 'a=b, c=d'), 'white space'],
    [kubeletArgument('node-labels', 'gpu'), 'not a label'],
    [join(''), 'discovery needs'],
    [join(`bootstrapToken: {token: ${TOKEN}, apiServerEndpoint: "cp:6443"}`), 'caCertHashes is missing'],
    [join(`bootstrapToken: {token: ${TOKEN}, apiServerEndpoint: cp, caCertHashes: ["${PIN}"]}`), 'must be host:port'],
    [join(`bootstrapToken: {token: ${TOKEN}, apiServerEndpoint: "cp:1", caCertHashes: [ab]}`), 'must be sha256:'],
    [join('file: {kubeConfigPath: "http://cp/config"}'), 'a path or an https URL'],
    [doc('Join', 'controlPlane:\ndiscovery: {file: {kubeConfigPath: /a}}'), 'write controlPlane: {}'],
    [doc('Reset', 'unmountFlags: [MNT_LAZY]'), 'must be one of MNT_FORCE'],
    [doc('Upgrade', 'node: {forceUpgrade: true}'), 'It belongs at apply.forceUpgrade.'],
  ])('%#: $1', async (text, expected) => {
    const errors = (await validationOf(text)).filter((line) => line.startsWith('error'));
    expect(errors).toEqual([expect.stringContaining(expected)]);
    expect(errors[0]).toContain('c.yaml, line 3: ');
  });
});

describe('one warning', () => {
  test.each([
    [argument('apiServer', 'advertise-address', '192.0.2.10'), 'config-node-specific'],
    [cluster('etcd: {local: {extraArgs: [{name: listen-peer-urls, value: "https://[fd00::1]:2380"}]}}'), 'fd00::1'],
    [argument('apiServer', 'anonymous-auth', 'false'), 'probes'],
    [argument('apiServer', 'audit-policy-file', '/etc/audit.yaml'), 'apiServer.extraVolumes'],
    [argument('scheduler', 'config', '/etc/kubernetes/pki/s.yaml'), 'scheduler.extraVolumes'],
    [cluster('certificateValidityPeriod: 100000h'), 'their CA expires'],
    [cluster('networking: {podSubnet: 10.244.0.0/24}'), 'one node only'],
    [cluster('featureGates: {PublicKeysECDSA: true}\nencryptionAlgorithm: RSA-4096'), 'overridden'],
    [init('timeouts: {discovery: 0s}'), 'so the default is used'],
    [init('bootstrapTokens: [{expires: 2040-01-02 03:04:05+0530}]'), 'Write "2040-01-02T03:04:05.05:30"'],
    [`${kubeletArgument('containerd', '/a')}---\n${cluster('kubernetesVersion: v1.37.0')}`, 'no longer has'],
    [`${argument('controllerManager', 'flex-volume-plugin-dir', '/opt/f')}kubernetesVersion: v1.36.0`, 'no volume'],
    [cluster('kubernetesVersion: v1.38.0'), 'kubernetes-newer-than-known'],
    [kubeletArgument('network-plugin', 'cni'), 'no longer has'],
    [`${init('localAPIEndpoint: {advertiseAddress: "fd00::1"}')}---\n${cluster('')}`, 'Put an IPv6 range first'],
    [`${init('localAPIEndpoint: {advertiseAddress: 10.100.0.5}')}---\n${cluster('')}`, "this node's own address"],
    ['apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nhostnameOverride: a', 'one node'],
    [`${init('')}---\napiVersion: audit.k8s.io/v1\nkind: Policy`, 'is ignored'],
  ])('%#: $1', async (text, expected) => {
    expect(await validationOf(text)).toEqual([expect.stringMatching(new RegExp(`^warning .*${expected}`))]);
  });
});

test.each([
  argument('controllerManager', 'bind-address', '0.0.0.0'),
  `${argument('controllerManager', 'flex-volume-plugin-dir', '/opt/f')}kubernetesVersion: v1.35.0`,
  `${kubeletArgument('housekeeping-interval', '1m')}---\n${cluster('kubernetesVersion: v1.37.0')}`,
  argument('apiServer', 'audit-log-path', '-'),
  argument('apiServer', 'oidc-ca-file', '/etc/kubernetes/pki/oidc.crt'),
  argument(
    'apiServer',
    'audit-log-path',
    '/var/log/a/log',
    'extraVolumes: [{name: a, hostPath: /a, mountPath: /var/log/a/}]',
  ),
  `${argument('controllerManager', 'node-cidr-mask-size', '96')}networking: {podSubnet: "fd00::/80"}`,
  cluster('etcd: {external: {endpoints: ["http://e:2379"], caFile: "", certFile: "", keyFile: ""}}'),
  cluster('apiServer: {certSANs: ["*.Example.test", "::1", ""]}'),
  kubeletArgument('node-labels', 'node.kubernetes.io/role=a,topology.kubernetes.io/zone=b,example.com/c='),
])('nothing to say of sound file %#', async (text) => {
  expect(await validationOf(text)).toEqual([]);
});

test.each([
  ['scheduler: {extraArgs: {v: "2"}}', 'scheduler: {extraArgs: [{name: v, value: "2"}]}'],
  ['scheduler: {extraArgs: ["--v=2"]}', 'scheduler: {extraArgs: [{name: v, value: "2"}]}'],
  ['scheduler: {extraArgs: [{v: "2"}]}', 'scheduler: {extraArgs: [{name: v, value: "2"}]}'],
  ['scheduler: {extraArgs: {name: v, value: "2"}}', 'scheduler: {extraArgs: [{name: v, value: "2"}]}'],
  ['scheduler: {extraArgs: [{name: --v, value: "2"}]}', 'scheduler: {extraArgs: [{name: v, value: "2"}]}'],
  ['scheduler: {extraArgs: [{name: v, value: 010}]}', 'scheduler: {extraArgs: [{name: v, value: "010"}]}'],
  ['apiServer: {certSANs: "a, b"}', 'apiServer: {certSANs: [a, b]}'],
  ['dns: {disabled: "true"}', 'dns: {disabled: true}'],
  ['controlPlaneEndpoint: https://lb:443/', 'controlPlaneEndpoint: lb:443'],
  ['imageRepository: mirror.example.test/', 'imageRepository: mirror.example.test'],
  ['networking: {podSubnet: [10.244.0.0/16, "fd00::/56"]}', 'networking: {podSubnet: "10.244.0.0/16,fd00::/56"}'],
])('%s is corrected to %s', async (written, meant) => {
  const [corrected, right] = await Promise.all([initFrom(cluster(written)), initFrom(cluster(meant))]);
  expect(corrected.cluster).toEqual(right.cluster);
  expect(corrected.findings.map(({ id }) => id)).toEqual(['config-slip']);
  expect(right.findings).toEqual([]);
});

test.each([
  init(`bootstrapTokens: [{token: ${TOKEN}x}]`),
  init(`bootstrapTokens: [${TOKEN}]`),
  init(`bootstrapTokens:\n- token:${TOKEN}`),
  init(`bootstrapTokens: [{token: "${TOKEN}" "${TOKEN}"}]`),
  init(`certificateKey: ${KEY}0`),
  init(`localAPIEndpoint: ${KEY}`),
  join(`bootstrapToken: {caCertHashes: [${KEY}], apiServerEndpoint: ${TOKEN.toUpperCase()}}`),
  cluster('apiServer: {extraArgs: {oidc-client-secret: 7f2m0c4v8b1n6z5w}}'),
  cluster('apiServer: {extraEnvs: [{name: PIN, value: 80417263}]}'),
])('no secret is echoed from file %#', async (text) => {
  const said = (await validationOf(text)).join('\n');
  expect(said).toContain('c.yaml, line');
  expect(said).not.toMatch(/7f2m0c4v8b1n6z5w|c0dec0de|80417263/i);
});
