import { expect, test } from 'vitest';
import * as z from 'zod';
import { initDefaults, joinDefaults, resetDefaults, upgradeDefaults } from '../../../src/config/examples.ts';
import { configurationSchema } from '../../../src/config/schema/json-schema.ts';
import { hostWith } from './support.ts';

const schema = configurationSchema();
const accepts = (document) => z.fromJSONSchema(schema.definitions![document.kind]).safeParse(document).success;

test('the published schema is current (vitest --update rewrites it)', async () => {
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot('../../../docs/configuration.schema.json');
});

test('it takes the printed defaults, and refuses unknown keys and wrong values', async () => {
  const [init, cluster] = await initDefaults(hostWith());
  const printed = [init, cluster, joinDefaults(hostWith()), resetDefaults(), upgradeDefaults()];
  expect(printed.filter((document) => !accepts(document))).toEqual([]);
  expect(accepts({ ...cluster, podSubnet: '10.244.0.0/16' })).toBe(false);
  expect(accepts({ ...init, certificateKey: 'short' })).toBe(false);
});

test.each([
  [
    'kubelet.config.k8s.io/v1beta1',
    'KubeletConfiguration',
    { maxPods: 9, logging: { flushFrequency: 0 } },
    { maxpods: 9 },
  ],
  ['kubeproxy.config.k8s.io/v1alpha1', 'KubeProxyConfiguration', { ipvs: null }, { nodePortAddresses: 'primary' }],
])('it has the fields of %s', (apiVersion, kind, right, wrong) => {
  expect([right, wrong].map((fields) => accepts({ apiVersion, kind, ...fields }))).toEqual([true, false]);
});
