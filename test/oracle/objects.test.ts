import { test } from '../lab/fixture.ts';
import { expectSameObjects } from './support/objects.ts';

test("init leaves kubeadm's objects in the cluster", async ({ lab }) => {
  const config = { cluster: { encryptionAlgorithm: 'ECDSA-P256' } };
  await expectSameObjects(lab, { config, args: ['--upload-certs'] });
});
