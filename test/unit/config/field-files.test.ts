// Files in the shape of those that people attach to bug reports.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { migrateFile } from '../../../src/config/migrate.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import { fixture, hostWith, initFrom, joinFrom, validationOf } from './support.ts';

const OLD = /^warning config-old-version c.yaml, line 1: .*config migrate/;

const OUTCOMES = {
  'cluster-dns-outside-service-range': [/^warning config-harmful .*line 9: clusterDNS .*10.200.0.10, .*CoreDNS/],
  'generated-v1beta2-link-local': [
    OLD,
    /^error .*line 17: localAPIEndpoint.advertiseAddress is 169.254.7.2, a link-local address. .*no pod could reach/,
    /^warning config-slip .*line 19: nodeRegistration.criSocket/,
  ],
  'ipv6-pod-subnet-80': [OLD, /^error .*line 6: networking.podSubnet .*wider than \/64, or set node-cidr-mask-size/],
  'join-miscased-key': [/^error config-unknown-field .*line 8: .*cACertHashes.*Did you mean caCertHashes\?/],
  'join-reserved-role-label': [
    OLD,
    /^error .*line 10: .*node-labels .*node-role.kubernetes.io\/worker.*kubelet would exit/,
  ],
  'kube-proxy-wrong-type': [/^error .*line 7: nodePortAddresses must be a list.*Write \["192.0.2.0\/24"\]/],
  'kubelet-misspelt-keys': [
    /^warning config-slip .*line 7: maxpods .*Write maxPods/,
    /^warning config-slip .*line 8: serverTlsBootstrap .*Write serverTLSBootstrap/,
  ],
  'placeholder-address': [
    /^error token-public .*line 4: .*token is the public example.*Leave it out/,
    /^warning config-placeholder .*line 7: .*1.2.3.4/,
  ],
  'pod-service-overlap': [/^warning config-subnets .*line 5: networking.podSubnet 10.0.0.0\/8 overlaps/],
  'ranges-with-space': [/^warning config-slip .*line 5: networking.podSubnet .*"10.244.0.0\/16,fd00:10:244::\/56"/],
  'unquoted-bool-and-number': [
    OLD,
    /^warning config-slip .*line 6: apiServer.extraArgs.allow-privileged is/,
    /^warning config-slip .*line 7: apiServer.extraArgs.audit-log-maxage is/,
    /^warning config-slip .*line 8: apiServer.extraArgs.audit-log-truncate-enabled is/,
  ],
  'v1beta2-join-node-ip': [OLD],
  'v1beta3-ha-defaults-dump': [OLD, /^warning config-harmful .*line 17: .*\/master/],
  'v1beta4-empty-init-nftables': [],
  'v1beta4-extraargs-map': [/^warning config-slip .*line 6: .*- \{name: node-ip, value: "192.0.2.10"\}/],
};
const names = readdirSync(new URL('fixtures', import.meta.url)).map((file) => file.replace('.yaml', ''));
const accepted = names.filter((name) => !OUTCOMES[name].some((line) => line.source.startsWith('^error')));

test.each(names)('%s has its outcome', async (name) => {
  expect(await validationOf(fixture(name))).toEqual(OUTCOMES[name].map((line) => expect.stringMatching(line)));
});

test("v1beta3's timeoutForControlPlane moves to the node's timeouts, and keeps its line", async () => {
  const { init, cluster, origins } = await initFrom(fixture('v1beta3-ha-defaults-dump'));
  expect(init.timeouts.controlPlaneComponentHealthCheck).toBe('6m0s');
  expect(cluster.kubernetesVersion).toBe('v1.34.3');
  expect(cluster.apiServer).not.toHaveProperty('timeoutForControlPlane');
  expect(origins.find(({ field }) => field.startsWith('timeouts.'))?.where).toBe('c.yaml, line 20');
});

test('a null takes the default, and a zero stays', async () => {
  const { init, proxy } = await initFrom(fixture('placeholder-address'));
  expect(init.nodeRegistration.taints).toEqual([
    { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
  ]);
  expect(proxy.conntrack).toEqual({ maxPerCore: 0 });
});

test('the stored ranges have no space', async () => {
  const { cluster } = await initFrom(fixture('ranges-with-space'));
  expect(cluster.networking.podSubnet).toBe('10.244.0.0/16,fd00:10:244::/56');
});

test('unquoted values keep their text', async () => {
  const { cluster } = await initFrom(fixture('unquoted-bool-and-number'));
  expect(cluster.apiServer.extraArgs?.map(({ value }) => value)).toEqual(['true', '14', 'true']);
});

test.each(accepted)('%s means the same once migrated, and then needs no corrections', async (name) => {
  const { documents } = await migrateFile(hostWith(fixture(name)), 'c.yaml');
  const migrated = documents.map(toYaml).join('---\n');
  const load = async (text: string) => ({
    ...(await (name.includes('join') ? joinFrom(text) : initFrom(text))),
    findings: [],
    origins: [],
  });
  expect(await load(migrated)).toEqual(await load(fixture(name)));
  expect((await validationOf(migrated)).join('\n')).not.toMatch(/config-(slip|old-version)/);
});
