// Three control planes whose configuration names no etcd tag, so that the upgrade itself takes etcd to its next minor.
import { expect } from 'vitest';
import { joinCluster } from '../lab/cluster.ts';
import { release } from '../lab/disks.ts';
import { etcdHealthPatch, etcdImages, newerEtcd, olderEtcd, type EtcdImage } from '../lab/etcd-images.ts';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import type { Lab } from '../lab/lab.ts';
import { asControlPlane, initFirst, membersOf } from './support/control-planes.ts';
import { killOnceWritten } from './support/kill.ts';
import * as life from './support/lifecycle.ts';
import { startWriting } from './support/writes.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
/** The members report 3.4 and the new tag says 3.6, although the image behind it is 3.5. */
const TRUE_STEP = '--ignore-preflight-errors=EtcdVersion';
const APPLY = ['upgrade', 'apply', `v${NEW}`, '--yes', TRUE_STEP];
const NODE = ['upgrade', 'node', TRUE_STEP];
const PATCHES = '/root/patches';
const ETCD_MANIFEST = '/etc/kubernetes/manifests/etcd.yaml';
const timeout = 30 * 60_000;

async function threeControlPlanes(lab: Lab) {
  const options = {
    kubernetes: OLD,
    moreImages: [(await release(NEW)).images, await etcdImages()],
    files: { [`${PATCHES}/etcd.json`]: etcdHealthPatch },
  };
  const hosts = await Promise.all([lab.host('cp1', options), lab.host('cp2', options), lab.host('cp3', options)]);
  const [cp1, ...others] = hosts;
  const { endpoint } = await lab.loadBalancer(hosts);
  const cluster = { etcd: { local: { imageTag: undefined } } };
  await initFirst(cp1, { endpoint, config: { cluster, init: { patches: { directory: PATCHES } } } });
  for (const host of others) await joinCluster(host, cp1, { args: [...asControlPlane, '--patches', PATCHES] });
  await expectEtcd(hosts, [olderEtcd, olderEtcd, olderEtcd]);
  await expectReady(cp1);
  return { hosts, writes: await startWriting(cp1, timeout) };
}

/** As an operator would see to before each step. */
async function expectReady(cp: Host): Promise<void> {
  const ready = 'jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}';
  await eventually(async () => expect(await cp.kubectl('get', 'nodes', '-o', ready)).toBe('True True True'));
}

/** By each member's own word. The cluster's version is the lowest minor among them. */
async function expectEtcd(hosts: Host[], images: EtcdImage[]): Promise<void> {
  const etcdcluster = (images.includes(olderEtcd) ? olderEtcd : newerEtcd).version.replace(/\d+$/, '0');
  const curl = 'curl -fsS -m 10 --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key';
  const ask = async (host: Host) =>
    JSON.parse(await host.must(`${curl} https://127.0.0.1:2379/version`, { cwd: '/etc/kubernetes/pki/etcd' }));
  await eventually(async () =>
    expect(await Promise.all(hosts.map(ask))).toEqual(
      images.map(({ version }) => ({ etcdserver: version, etcdcluster })),
    ),
  );
}

async function apiServerVersion(cp: Host): Promise<string> {
  const ask = () => cp.kubectl(`--server=https://${cp.address}:6443`, 'get', '--raw', '/version');
  return JSON.parse(await eventually(ask)).gitVersion;
}

async function expectUpgraded(hosts: [Host, Host, Host]): Promise<void> {
  await expectEtcd(hosts, [newerEtcd, newerEtcd, newerEtcd]);
  for (const host of hosts) {
    expect(await apiServerVersion(host)).toBe(`v${NEW}`);
    expect((await life.outcomeOf(host, ['status'])).unfinishedChange).toBeFalsy();
  }
  const [cp1] = hosts;
  expect(await membersOf(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
  expect(await cp1.kubectl('-n', 'kube-system', 'get', 'ds', 'kube-proxy', '-o', 'jsonpath={..image}')).toContain(NEW);
  // A tag that was stored would hold etcd back at the next upgrade.
  expect(await life.storedConfiguration(cp1)).not.toContain('imageTag');
}

/** Runs `upgrade node` while a patch keeps the new component from starting, and gives the findings that follow the cause. */
async function failToUpgrade(host: Host, component: string): Promise<string[]> {
  const cause = 'component-unknown-flag';
  const path = `${PATCHES}/${component}-broken+json.json`;
  await host.write(
    path,
    JSON.stringify([{ op: 'add', path: '/spec/containers/0/command/-', value: '--no-such-flag' }]),
  );
  const { ids } = await life.outcomeOf(host, NODE, 1);
  await host.must(['rm', path]);
  expect(await apiServerVersion(host)).toBe(`v${OLD}`);
  expect(ids).toContain(cause);
  return ids.slice(ids.indexOf(cause) + 1);
}

test('an upgrade takes three members of etcd to its next minor, and loses no write', { timeout }, async ({ lab }) => {
  const { hosts, writes } = await threeControlPlanes(lab);
  const [cp1, cp2, cp3] = hosts;

  expect((await life.outcomeOf(cp1, APPLY.slice(0, -1), 2)).ids).toContain('etcd-version-step');
  expect(await life.outcomeOf(cp1, APPLY)).toMatchObject({ controlPlanesLeft: ['cp2', 'cp3'] });
  await expectEtcd(hosts, [newerEtcd, olderEtcd, olderEtcd]);
  await writes.expectProgress();

  await life.outcomeOf(cp2, NODE);
  await expectEtcd(hosts, [newerEtcd, newerEtcd, olderEtcd]);
  await writes.expectProgress();

  expect(await life.outcomeOf(cp3, NODE)).toMatchObject({ controlPlanesLeft: [] });
  await expectUpgraded(hosts);
  await writes.expectNoneLost(hosts);
});

test('an upgrade that fails on each control plane is finished, and loses no write', { timeout }, async ({ lab }) => {
  const { hosts, writes } = await threeControlPlanes(lab);
  const [cp1, cp2, cp3] = hosts;

  // The first is killed while its etcd is being replaced.
  await killOnceWritten(cp1, ['nodeboot', ...APPLY], ETCD_MANIFEST, newerEtcd.tag);
  expect((await life.outcomeOf(cp1, ['status'], 1)).unfinishedChange.command).toBe('upgrade');
  expect((await life.outcomeOf(cp1, APPLY)).stderr).toContain('Resuming the upgrade');
  await expectEtcd(hosts, [newerEtcd, olderEtcd, olderEtcd]);
  await writes.expectProgress();

  // On the second the new etcd never gets to its data, so the old one comes back.
  expect(await failToUpgrade(cp2, 'etcd')).toEqual(['rolled-back']);
  await expectEtcd(hosts, [newerEtcd, olderEtcd, olderEtcd]);
  await writes.expectProgress();
  await life.outcomeOf(cp2, NODE);
  await expectEtcd(hosts, [newerEtcd, newerEtcd, olderEtcd]);

  // On the third the API server fails once etcd has moved. That raised the cluster's version, which the old etcd refuses.
  expect(await failToUpgrade(cp3, 'kube-apiserver')).toEqual(['etcd-not-rolled-back', 'rolled-back']);
  await expectEtcd(hosts, [newerEtcd, newerEtcd, newerEtcd]);
  await writes.expectProgress();
  await life.outcomeOf(cp3, NODE);

  await expectUpgraded(hosts);
  await writes.expectNoneLost(hosts);
});
