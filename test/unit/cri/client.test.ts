import { expect, test } from 'vitest';
import { CriClient } from '../../../src/cri/client.ts';
import { fakeHost } from '../support/fake-host.ts';

function failing(times: number) {
  const grpc = async () => ({ code: times-- > 0 ? 2 : 0, details: 'ttrpc: closed', message: new Uint8Array() });
  return new CriClient(fakeHost({ network: { grpc } }), '/run/containerd.sock');
}

test.each(['stopContainer', 'stopSandbox'] as const)(
  '%s survives a process that exits at that moment',
  async (stop) => {
    await expect(failing(1)[stop]('id')).resolves.toBeUndefined();
    await expect(failing(2)[stop]('id')).rejects.toMatchObject({ details: 'ttrpc: closed' });
  },
);
