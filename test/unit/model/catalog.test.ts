import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { troubleshootingPage } from '../../../scripts/docs/troubleshooting.ts';
import { FINDINGS } from '../../../src/model/findings/catalog.ts';
import { findBySymptom } from '../../../src/model/findings/search.ts';

test('each finding id is kebab-case, and is defined once', async () => {
  const folder = new URL('../../../src/model/findings/', import.meta.url);
  const files = readdirSync(folder).filter((name) => !['catalog.ts', 'search.ts'].includes(name));
  const modules = await Promise.all(files.map((name) => import(new URL(name, folder).href)));
  const ids = modules.flatMap((module) => Object.values<object>(module).flatMap(Object.keys));
  expect(ids.toSorted()).toEqual(Object.keys(FINDINGS).toSorted());
  for (const id of ids) expect(id).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
});

test('the troubleshooting page has an entry for each finding', () => {
  const ids = [...troubleshootingPage().matchAll(/^### (.*)/gm)].map(([, id]) => id!);
  expect(ids.toSorted()).toEqual(Object.keys(FINDINGS).toSorted());
});

test.each([
  ['Unable to connect to the server: x509: certificate signed by unknown authority', 'tls-untrusted'],
  ['crashloopbackoff', 'component-exits'],
  ['[ERROR Port-6443]: Port 6443 is in use', 'port-in-use'],
  ['plugin not initialized', 'cni-not-installed'],
  ['dial tcp 192.0.2.1:443: connect: connection refused', 'connection-refused'],
])('the message "%s" leads to %s', (message, id) => {
  expect(findBySymptom(message)).toContain(id);
});

test('kubectl without a kubeconfig is not taken for a server that is down', () => {
  const message = 'The connection to the server localhost:8080 was refused - did you specify the right host or port?';
  expect(findBySymptom(message)[0]).toBe('kubeconfig-unusable');
});

test.each(['', 'kubelet', 'all is well'])('"%s" is no symptom', (text) => {
  expect(findBySymptom(text)).toEqual([]);
});

test('each finding id appears in a test', () => {
  const root = join(import.meta.dirname, '../..');
  const paths = readdirSync(root, { recursive: true, encoding: 'utf8' })
    .map((name) => join(root, name))
    .filter((path) => path.endsWith('.ts') && path !== import.meta.filename);
  const words = new Set(paths.flatMap((path) => readFileSync(path, 'utf8').split(/[^\w-]+/)));
  const untested = Object.keys(FINDINGS).filter((id) => !words.has(id));
  expect(untested, 'Add a test that makes the code report each of these').toEqual([]);
});
