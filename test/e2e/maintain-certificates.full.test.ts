import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from '../lab/eventually.ts';
import { test } from '../lab/fixture.ts';
import type { Host } from '../lab/host.ts';
import { Operator, virtualAddress } from '../lab/ssh.ts';
import { expectServes } from './support/control-planes.ts';
import { outcome } from './support/hosts.ts';
import { plantWitnesses } from './support/lifecycle.ts';
import { EVERYTHING, startSecretsClient } from './support/maintenance.ts';

const LIFETIME_MS = 7 * 60_000;

async function expiryOf(cp: Host): Promise<number> {
  return Date.parse(new X509Certificate(await cp.read('/etc/kubernetes/pki/apiserver.crt')).validTo);
}

test(
  'with certificates that last minutes, the cluster outlives three lifetimes and a power cut',
  { timeout: 2_700_000 },
  async ({ lab }) => {
    const operator = await Operator.create(lab);
    const inits = { cp1: 'systemd', cp2: 'openrc', cp3: 'runit', w1: 's6' } as const;
    const hosts = await Promise.all(
      Object.entries(inits).map(([name, init], index) => operator.host(name, { init, number: 11 + index })),
    );
    const controlPlanes = hosts.slice(0, 3);
    const nodeboot = { ...EVERYTHING, backups: {}, virtualAddress };
    await operator.writeFile({ hosts, nodeboot, cluster: { certificateValidityPeriod: `${LIFETIME_MS / 1000}s` } });
    const startedAt = Date.now();
    await outcome(operator, ['apply', '--yes']);
    const expectWitnesses = await plantWitnesses(hosts[0]!, 'w1');
    const stopClient = await startSecretsClient(operator.machine, controlPlanes);
    const neverExpireUntil = async (lifetimes: number) => {
      for (; Date.now() < startedAt + lifetimes * LIFETIME_MS; await sleep(5000))
        for (const cp of controlPlanes) expect(await expiryOf(cp), cp.name).toBeGreaterThan(Date.now());
    };
    await neverExpireUntil(1.4);

    // The power stays off until every certificate has expired.
    const lastExpiry = Math.max(...(await Promise.all(controlPlanes.map(expiryOf))));
    await Promise.all(hosts.map((host) => host.powerOff()));
    await sleep(Math.max(lastExpiry, Date.now()) + 30_000 - Date.now());
    await Promise.all(hosts.map((host) => host.powerOn()));
    for (const cp of controlPlanes) await eventually(async () => (await expiryOf(cp)) > Date.now());
    const firstExpiry = Math.min(...(await Promise.all(controlPlanes.map(expiryOf))));
    await neverExpireUntil(Math.max(3.05, (firstExpiry - startedAt) / LIFETIME_MS + 0.02));

    await stopClient();
    for (const cp of controlPlanes) await expectServes(cp);
    await expectWitnesses();
    expect(await hosts[0]!.kubectl('get', 'events', '-o', 'name')).toContain('cp2.nodeboot-certificaterenewaldone');
  },
);
