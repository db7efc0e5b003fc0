// `nodeboot config` beside real kubeadm's.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { ADDED_IN } from '../../src/config/schema/components.ts';
import { COMPONENT_KINDS, fieldsOf, KINDS, required, withHeader, type Kind } from '../../src/config/schema/kinds.ts';
import { clusterDocument, readStoredCluster } from '../../src/config/stored.ts';
import { minorOf } from '../../src/model/version.ts';
import { toYaml } from '../../src/model/yaml.ts';
import { sharedLab } from '../lab/fixture.ts';

const shared = sharedLab(async (lab) => ({ host: await lab.host('node', { images: false }) }));

const fixture = (name: string) =>
  readFileSync(new URL(`../unit/config/fixtures/${name}.yaml`, import.meta.url), 'utf8');
const documents = (text: string) => parseAllDocuments(text).map((document) => document.toJS());
const config = (tool: string, ...words: string[]) => shared().host.must([tool, 'config', ...words]);
const both = (...words: string[]) => Promise.all([config('nodeboot', ...words), config('kubeadm', ...words)]);

test.each(['init', 'join', 'reset', 'upgrade'])('print %s-defaults differs only where it is meant to', async (name) => {
  const [ours, theirs] = await both('print', `${name}-defaults`);
  const expected = theirs
    .replaceAll('imagePullSerial: true', 'imagePullSerial: false')
    .replaceAll(/^ *(token|tlsBootstrapToken|unsafeSkipCAVerification): .*\n/gm, '')
    .replace(/kubernetesVersion: .*/, `kubernetesVersion: v${shared().host.kubernetes}`);
  expect(documents(ours)).toEqual(documents(expected));
});

test("kubeadm's own defaults of every kind are valid, but for the example token", async () => {
  await shared().host.must([
    'sh',
    '-ec',
    `
    kubeadm config print init-defaults --component-configs KubeletConfiguration,KubeProxyConfiguration >/root/all.yaml
    for name in join reset upgrade; do echo ---; kubeadm config print $name-defaults; done >>/root/all.yaml`,
  ]);
  const { status, stdout } = await shared().host.nodeboot('config', 'validate', '--config', '/root/all.yaml', '--json');
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  expect([status, ...errors.map(({ id }) => id)]).toEqual([3, 'token-public', 'token-public', 'token-public']);
  await shared().host.must('sed -i s/0123456789abcdef/7f2m0c4v8b1n6z5w/ /root/all.yaml');
  expect(await config('nodeboot', 'validate', '--config', '/root/all.yaml')).toBe('ok');
});

test.each(['text', 'json', 'yaml'])('images list -o %s is the same', async (format) => {
  const [ours, theirs] = await both('images', 'list', '--kubernetes-version', 'v1.34.3', '-o', format);
  expect(documents(ours)).toEqual(documents(theirs));
});

test('kubeadm reads a migrated file as it reads the old one, and would store the same cluster', async () => {
  await shared().host.write('/root/old.yaml', fixture('v1beta3-ha-defaults-dump'));
  await config('nodeboot', 'migrate', '--old-config', '/root/old.yaml', '--new-config', '/root/new.yaml');
  const [fromOld, fromNew] = await Promise.all(
    ['old', 'new'].map(async (name) =>
      documents(await config('kubeadm', 'migrate', '--old-config', `/root/${name}.yaml`)),
    ),
  );
  // From a v1beta4 file kubeadm prints this one timeout as zero, whatever it read.
  const [{ timeouts }] = documents(await shared().host.read('/root/new.yaml'));
  Object.assign(fromNew[0].timeouts, timeouts);
  expect(fromNew).toEqual(fromOld);
  const cluster = documents(fixture('v1beta3-ha-defaults-dump'))[1];
  expect(clusterDocument(readStoredCluster(toYaml(cluster)))).toEqual(fromOld[1]);
});

test.each(['unquoted-bool-and-number', 'v1beta2-join-node-ip', 'v1beta4-extraargs-map'])(
  'kubeadm refuses %s, and takes it once it is migrated',
  async (name) => {
    const { host } = shared();
    await host.write('/root/old.yaml', fixture(name));
    expect((await host.sh('kubeadm config validate --config /root/old.yaml')).status).not.toBe(0);
    await host.must(['sh', '-c', 'nodeboot config migrate --old-config - </root/old.yaml >/root/new.yaml']);
    expect(await config('kubeadm', 'validate', '--config', '/root/new.yaml')).toBe('ok');
  },
);

/** A value with every field that the lab's Kubernetes has. */
function sampleOf(schema: z.ZodType, minor: number): unknown {
  if (schema instanceof z.ZodArray) return [sampleOf(required(schema.element), minor)];
  if (schema instanceof z.ZodRecord) return { name: sampleOf(required(schema.valueType), minor) };
  if (!(schema instanceof z.ZodObject)) {
    return ['a', true, 1.5, 1, '1s', '2030-01-01T00:00:00Z'].find((value) => schema.safeParse(value).success);
  }
  const known = [...fieldsOf(schema)].filter(([, field]) => (ADDED_IN.get(required(field)) ?? 0) <= minor);
  return Object.fromEntries(known.map(([key, field]) => [key, sampleOf(required(field), minor)]));
}

async function verdicts(kind: Kind, fields: unknown) {
  const { host } = shared();
  const cluster = withHeader('ClusterConfiguration', { kubernetesVersion: `v${host.kubernetes}` });
  await host.write('/root/c.yaml', [cluster, withHeader(kind, fields as object)].map(toYaml).join('---\n'));
  const [theirs, ours] = await Promise.all(
    ['kubeadm', 'nodeboot'].map((tool) => host.run([tool, 'config', 'validate', '--config', '/root/c.yaml'])),
  );
  return { theirs: theirs!, ours: ours! };
}

test.each(COMPONENT_KINDS)('kubeadm takes every field of our %s, with its type', async (kind) => {
  const sample = sampleOf(KINDS[kind].schema, minorOf(shared().host.kubernetes)) as object;
  const { theirs, ours } = await verdicts(kind, {
    ...sample,
    ...(kind === 'KubeletConfiguration' && { providerID: '' }),
  });
  expect(theirs.status, theirs.stderr).toBe(0);
  expect(ours.status, ours.stderr).toBe(0);
});

test.each([
  ['KubeletConfiguration', { maxpods: 200 }, 0],
  ['KubeletConfiguration', { tlsCurvePreferences: [29] }, 0],
  ['KubeletConfiguration', { authentication: { anonymous: { enable: true } } }, 3],
  ['KubeletConfiguration', { kubeReserved: { cpu: 1 } }, 3],
  ['KubeletConfiguration', { shutdownGracePeriod: 30 }, 3],
  ['KubeProxyConfiguration', { nodePortAddresses: '192.0.2.0/24' }, 3],
] as const)('kubeadm refuses a %s with %j, and nodeboot names its line and exits %i', async (kind, fields, status) => {
  const { theirs, ours } = await verdicts(kind, fields);
  expect(theirs.status).not.toBe(0);
  expect(ours).toMatchObject({ status, stderr: expect.stringMatching(/c\.yaml, line \d/) });
});
