import { describe, expect, test } from 'vitest';
import { installedKubeletVersion } from '../../../src/config/kubelet-version.ts';
import { loadJoin } from '../../../src/config/load-join.ts';
import { loadReset } from '../../../src/config/load-reset.ts';
import { loadUpgrade } from '../../../src/config/load-upgrade.ts';
import { doc, fixture, hostWith, initFrom, joinFrom, KEY, linesOf, PIN, TOKEN } from './support.ts';

const OTHER_TOKEN = 'aaaaa1.bbbbbbbbbbbbbbb2';
const kubelet = (version: string) => ({ programs: { kubelet: () => ({ stdout: `Kubernetes ${version}\n` }) } });
const sockets = (...names: string[]) => ({
  network: {
    connect: async ({ path }) => {
      if (!names.some((name) => path.includes(name))) throw new Error('refused');
    },
  },
});

describe('init', () => {
  test('with no file and no flags, the host supplies the rest', async () => {
    const loaded = await initFrom(undefined, {}, { machine: { hostname: 'CP1.Example.test' } });
    expect(loaded).toMatchObject({ findings: [], origins: [], kubelet: {}, proxy: {} });
    expect(loaded.cluster).toMatchObject({
      kubernetesVersion: 'v1.33.4',
      etcd: { local: { dataDir: '/var/lib/etcd' } },
    });
    expect(loaded.init).toMatchObject({
      localAPIEndpoint: { advertiseAddress: '192.0.2.10', bindPort: 6443 },
      nodeRegistration: { name: 'cp1.example.test', criSocket: 'unix:///var/run/containerd/containerd.sock' },
      bootstrapTokens: [{ ttl: '24h0m0s', usages: ['signing', 'authentication'] }],
    });
  });

  test('a host without a route or a kubelet still gets a configuration', async () => {
    const { init, cluster } = await initFrom(undefined, {}, { programs: {}, files: { '/proc/net/route': '' } });
    expect([init.localAPIEndpoint.advertiseAddress, cluster.kubernetesVersion]).toEqual(['0.0.0.0', 'v1.34.3']);
  });

  test.each([
    [undefined, 'v1.32.7-dirty', 'v1.32.7'],
    [undefined, 'v1.35.0-rc.1+abc', 'v1.35.0-rc.1'],
    ['stable-1', 'v1.32.7', 'v1.32.7'],
    ['stable-1.31', 'v1.32.7', 'v1.31.4'],
    ['1.33.1', 'v1.32.7', 'v1.33.1'],
  ])('version %s with kubelet %s is %s', async (given, installed, expected) => {
    const { cluster } = await initFrom(undefined, { 'kubernetes-version': given }, kubelet(installed));
    expect(cluster.kubernetesVersion).toBe(expected);
  });

  test('the kubelet is asked once', async () => {
    let calls = 0;
    const host = hostWith('', { programs: { kubelet: () => ({ stdout: `Kubernetes v1.34.${calls++}` }) } });
    expect([await installedKubeletVersion(host), await installedKubeletVersion(host)]).toEqual(['v1.34.0', 'v1.34.0']);
  });

  test('the one socket that answers is taken', async () => {
    const { init } = await initFrom(undefined, {}, sockets('crio'));
    expect(init.nodeRegistration.criSocket).toBe('unix:///var/run/crio/crio.sock');
  });

  test('a loopback address stands for the global one on that interface', async () => {
    const addresses = () => [{ interface: 'lo', address: '192.0.2.77', family: 4 as const, cidr: '192.0.2.77/32' }];
    const { init } = await initFrom(
      undefined,
      { 'apiserver-advertise-address': '127.0.0.1' },
      { network: { addresses } },
    );
    expect(init.localAPIEndpoint.advertiseAddress).toBe('192.0.2.77');
  });

  test('flags override the file', async () => {
    const { init, cluster, origins } = await initFrom(fixture('v1beta3-ha-defaults-dump'), {
      'node-ip': '192.0.2.5,fd00::5',
      'node-name': 'Other',
      'apiserver-bind-port': '443',
      'control-plane-endpoint': 'lb.example.test',
      'cri-socket': '/run/k.sock',
      'cert-dir': 'pki',
      patches: './patches',
      token: TOKEN,
      'token-ttl': '0',
      'certificate-key': KEY,
      'skip-phases': ['preflight,addon/coredns', 'etcd'],
      'apiserver-cert-extra-sans': ['A.example.test,b', 'c'],
      'apiserver-extra-args': ['authorization-mode=Node,Webhook,v=2'],
      'feature-gates': ['PublicKeysECDSA=true'],
      'service-cidr': '',
    });
    expect(init).toMatchObject({
      localAPIEndpoint: { advertiseAddress: '192.0.2.5', bindPort: 443 },
      nodeRegistration: {
        name: 'other',
        criSocket: 'unix:///run/k.sock',
        kubeletExtraArgs: [{ name: 'node-ip', value: '192.0.2.5,fd00::5' }],
      },
      bootstrapTokens: [{ token: TOKEN, ttl: '0s' }],
      certificateKey: KEY,
      patches: { directory: '/root/patches' },
      skipPhases: ['preflight', 'addon/coredns', 'etcd'],
    });
    expect(cluster).toMatchObject({
      controlPlaneEndpoint: 'lb.example.test:443',
      certificatesDir: '/root/pki',
      featureGates: { PublicKeysECDSA: true },
      networking: { serviceSubnet: '10.96.0.0/12', podSubnet: '10.244.0.0/16' },
      apiServer: {
        certSANs: ['a.example.test', 'b', 'c'],
        extraArgs: [
          { name: 'authorization-mode', value: 'Node,Webhook' },
          { name: 'v', value: '2' },
        ],
      },
    });
    const where = '--apiserver-extra-args';
    expect(origins).toContainEqual({ kind: 'ClusterConfiguration', field: 'apiServer.extraArgs.v', value: '2', where });
    expect(JSON.stringify(origins)).not.toMatch(new RegExp(`${TOKEN}|${KEY}`));
  });

  test('a flag mends the file, and ignored checks add up', async () => {
    const text = doc(
      'Init',
      'localAPIEndpoint: {advertiseAddress: NODE_IP}\nnodeRegistration: {ignorePreflightErrors: [Swap], taints: []}',
    );
    const { init } = await initFrom(text, { 'node-ip': '192.0.2.5', 'ignore-preflight-errors': ['NumCPU,Mem'] });
    expect(init.nodeRegistration).toMatchObject({ ignorePreflightErrors: ['Swap', 'NumCPU', 'Mem'], taints: [] });
  });

  test.each([
    [{ 'pod-network-cidr': '10.244.0.0' }, {}, '--pod-network-cidr: networking.podSubnet must be a range'],
    [{ 'apiserver-bind-port': 'https' }, {}, '--apiserver-bind-port: localAPIEndpoint.bindPort must be a number'],
    [{ 'feature-gates': ['PublicKeysECDSA'] }, {}, '--feature-gates: "PublicKeysECDSA" must have the form'],
    [{ 'scheduler-extra-args': ['v'] }, {}, '--scheduler-extra-args: "v" must have the form name=value'],
    [{ 'apiserver-advertise-address': '127.0.0.1' }, {}, 'a loopback address'],
    [{ 'kubernetes-version': 'stable-1.36' }, {}, 'does not look labels up'],
    [{}, kubelet('v1.29.3'), "installed kubelet's version, v1.29.3"],
    [{}, { machine: { hostname: 'my_host' } }, '--node-name'],
    [{}, sockets('crio', 'containerd'), 'Several container runtimes are running'],
  ])('refuses %j: $2', async (flags, options, expected) => {
    expect(await linesOf(initFrom(undefined, flags, options))).toEqual([expect.stringContaining(expected)]);
  });

  test('a file for another command is refused, but a document for one is not looked into', async () => {
    expect(await linesOf(initFrom(doc('Join')))).toEqual([expect.stringContaining('only JoinConfiguration')]);
    expect(await linesOf(initFrom(`${doc('Join', 'x: 1')}---\n${doc('Init')}`))).toEqual([]);
  });
});

describe('join', () => {
  const printed = { token: TOKEN, 'discovery-token-ca-cert-hash': [PIN.toUpperCase()] };

  test('the printed command makes a worker', async () => {
    const { join } = await joinFrom(undefined, printed, 'cp:6443');
    expect(join.discovery).toEqual({
      bootstrapToken: {
        token: TOKEN,
        apiServerEndpoint: 'cp:6443',
        caCertHashes: [PIN],
        unsafeSkipCAVerification: false,
      },
      tlsBootstrapToken: TOKEN,
    });
    expect([join.controlPlane, join.nodeRegistration.taints]).toEqual([undefined, []]);
  });

  test('--control-plane brings an endpoint and the taint', async () => {
    const flags = { ...printed, 'control-plane': true, 'certificate-key': KEY, 'node-ip': '192.0.2.7' };
    const { join } = await joinFrom(undefined, flags, 'cp:6443');
    const localAPIEndpoint = { advertiseAddress: '192.0.2.7', bindPort: 6443 };
    expect(join.controlPlane).toEqual({ localAPIEndpoint, certificateKey: KEY });
    expect(join.nodeRegistration.taints).toHaveLength(1);
  });

  test("a control plane's address on a worker is pointed out", async () => {
    const lines = await linesOf(joinFrom(undefined, { ...printed, 'apiserver-bind-port': 1 }, 'cp:6443'));
    expect(lines).toEqual([
      expect.stringMatching(/^warning config-no-effect --apiserver-bind-port: .*--control-plane/),
    ]);
  });

  test.each([
    [undefined, { 'certificate-key': KEY }, '--certificate-key: .*Add --control-plane'],
    [doc('Join', 'controlPlane:'), {}, 'c.yaml, line 3: controlPlane is empty'],
    [doc('Join', 'controlPlane: ""'), {}, 'c.yaml, line 3: controlPlane is empty'],
  ])('what was meant as a control plane does not join as a worker: %#', async (text, flags, cause) => {
    const lines = (more = {}) => linesOf(joinFrom(text, { ...printed, ...flags, ...more }, 'cp:6443'));
    expect(await lines()).toEqual([expect.stringMatching(`^error config-no-effect ${cause}.*=NodeRole`)]);
    expect(await lines({ 'ignore-preflight-errors': ['NodeRole'] })).toEqual([expect.stringMatching(/^warning/)]);
    expect(await lines({ 'control-plane': true })).toEqual([]);
  });

  test('a flag that the installed kubelet no longer has is pointed out', async () => {
    const text = doc('Join', 'nodeRegistration: {kubeletExtraArgs: [{name: containerd, value: /a}]}');
    const host = hostWith(text, { programs: { kubelet: () => ({ stdout: 'Kubernetes v1.37.0' }) } });
    const lines = await linesOf(loadJoin(host, { config: 'c.yaml', ...printed }, 'cp:6443'));
    expect(lines).toEqual([expect.stringContaining('no longer has')]);
  });

  test.each([
    [{ token: TOKEN, 'discovery-token': OTHER_TOKEN }, OTHER_TOKEN, TOKEN],
    [{ token: TOKEN, 'tls-bootstrap-token': OTHER_TOKEN }, TOKEN, OTHER_TOKEN],
    [{ 'discovery-token': TOKEN }, TOKEN, TOKEN],
    [{ token: TOKEN, 'discovery-file': 'cluster.conf' }, undefined, TOKEN],
  ])('tokens from %j', async (flags, discoveryToken, tlsBootstrapToken) => {
    const { discovery } = (await joinFrom(fixture('v1beta2-join-node-ip'), flags)).join;
    expect([discovery.bootstrapToken?.token, discovery.tlsBootstrapToken]).toEqual([discoveryToken, tlsBootstrapToken]);
    expect(discovery.file?.kubeConfigPath).toBe(discoveryToken ? undefined : '/root/cluster.conf');
  });

  test("v1beta3's discovery timeout is carried over", async () => {
    const { join } = await joinFrom(doc('Join', 'discovery: {timeout: 90s, file: {kubeConfigPath: /c}}', 'v1beta3'));
    expect(join.timeouts.discovery).toBe('1m30s');
  });

  test('a phase may go without discovery', async () => {
    const { join } = await loadJoin(hostWith(), { 'control-plane': true }, undefined, { discoveryOptional: true });
    expect(join.discovery).toEqual({});
    expect(await linesOf(joinFrom())).toEqual([expect.stringContaining('token create --print-join-command')]);
  });
});

test('reset takes its file and flags', async () => {
  const host = hostWith(doc('Reset', 'force: true\ncleanupTmpDir: true\nunmountFlags: [MNT_DETACH]'));
  const { reset } = await loadReset(host, { config: 'c.yaml', 'cleanup-tmp-dir': false, 'cert-dir': '/pki' });
  expect(reset).toMatchObject({
    force: true,
    cleanupTmpDir: false,
    unmountFlags: ['MNT_DETACH'],
    certificatesDir: '/pki',
  });
  expect(reset.criSocket).toBeUndefined();
});

test("upgrade takes its own step's part", async () => {
  const host = hostWith(
    doc('Upgrade', 'apply: {kubernetesVersion: 1.34.1, etcdUpgrade: false, patches: {directory: p}}'),
  );
  const flags = { config: 'c.yaml', 'certificate-renewal': false };
  expect((await loadUpgrade(host, 'apply', flags)).upgrade).toMatchObject({
    kubernetesVersion: 'v1.34.1',
    etcdUpgrade: false,
    certificateRenewal: false,
    patches: { directory: '/root/p' },
  });
  expect((await loadUpgrade(host, 'apply', flags, '1.34.3')).upgrade.kubernetesVersion).toBe('v1.34.3');
  expect((await loadUpgrade(host, 'node', flags)).upgrade).toMatchObject({ etcdUpgrade: true, patches: undefined });
});

test('an installed kubelet of a newer minor version is used, with a warning', async () => {
  const { cluster, findings } = await initFrom(
    undefined,
    {},
    { programs: { kubelet: () => ({ stdout: 'Kubernetes v1.38.1' }) } },
  );
  expect([cluster.kubernetesVersion, findings]).toMatchObject(['v1.38.1', [{ id: 'kubernetes-newer-than-known' }]]);
});
