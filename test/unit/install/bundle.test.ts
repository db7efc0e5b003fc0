import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runBundleCreate, type BundleRequest } from '../../../phases/bundle/workflow.ts';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { readAddOn } from '../../../src/config/pod-network.ts';
import { entriesOf } from '../../../src/host/archive.ts';
import { fullName } from '../../../src/install/bundle/oci.ts';
import { readBundle } from '../../../src/install/bundle/read.ts';
import { importImages } from '../../../src/install/images.ts';
import { imagesFor } from '../../../templates/images.ts';
import { fakeContext } from '../support/fake-host.ts';
import { fakeSession } from '../support/simulation/session.ts';
import {
  contentsOf,
  failureOf,
  GLIBC,
  hostOn,
  install,
  installContext,
  releases,
  sha256,
  tarOf,
  VERSION,
  type Site,
} from './support.ts';

const cluster = completeCluster({}, VERSION);
const FIXTURE = () => readFileSync(new URL('fixtures/bundle-1.tar', import.meta.url));
const MANIFEST = 'apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{image: ghcr.io/add/on:1}]}\n';
const OCI = 'application/vnd.oci.image';

/** Publishes an index with an attestation and both architectures, behind a token. Blobs redirect to a store. */
function publish(site: Site, image: string) {
  const [, registry, path, tag] = /^([^/]+)\/(.+):(.+)$/.exec(fullName(image))!;
  const base = `https://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}/v2/${path}`;
  const challenge = { 'www-authenticate': `Bearer realm="https://auth.test/token",service="${registry}"` };
  const guarded = (answer) => (headers) =>
    headers.authorization === `Bearer for-${path}` ? answer : { status: 401, headers: challenge };
  site.set(
    `https://auth.test/token?scope=${encodeURIComponent(`repository:${path}:pull`)}&service=${registry}`,
    JSON.stringify({ token: `for-${path}` }),
  );
  const put = (kind: string, type: string, body: string) => {
    const digest = `sha256:${sha256(body)}`;
    site.set(`https://store.test/${digest}`, (headers) => ({ status: headers.authorization ? 400 : 200, body }));
    site.set(
      `${base}/${kind}/${digest}`,
      guarded({ status: 307, headers: { location: `https://store.test/${digest}` } }),
    );
    return { mediaType: `${OCI}.${type}`, digest, size: body.length };
  };
  const manifests = ['unknown', 'arm64', 'amd64'].map((architecture) => {
    const config = put('blobs', 'config.v1+json', JSON.stringify({ architecture, path }));
    const layers = ['shared layer', `${path} ${architecture}`].map((text) => put('blobs', 'layer.v1.tar', text));
    const platform = { os: architecture === 'unknown' ? architecture : 'linux', architecture };
    return { ...put('manifests', 'manifest.v1+json', JSON.stringify({ config, layers })), platform };
  });
  const index = JSON.stringify({ manifests });
  site.set(`${base}/manifests/${tag}`, guarded({ status: 200, body: index }));
  return put('manifests', 'index.v1+json', index).digest;
}

async function create(request: Partial<BundleRequest> = {}, change: (site: Site) => unknown = () => {}) {
  const site = await releases([VERSION], request.architecture);
  for (const image of [...imagesFor(cluster), 'ghcr.io/add/on:1', 'nginx']) publish(site, image);
  change(site);
  const host = hostOn(site, { files: { '/root/add-on.yaml': MANIFEST }, machine: { uid: 1000 } });
  const podNetwork = { manifests: ['/root/add-on.yaml'] };
  const usual = {
    path: '/root/k.tar',
    architecture: 'amd64',
    cluster,
    podNetwork,
    addOn: await readAddOn(host, podNetwork),
    moreImages: ['nginx'],
    plainHttp: [],
  };
  await runBundleCreate(fakeSession(host, () => {}).session, { ...usual, ...request });
  expect(await host.files.list('/root')).toEqual(['add-on.yaml', 'k.tar']);
  return (await host.files.readBytes('/root/k.tar'))!;
}

const hostWith = (bytes: Buffer) => hostOn(new Map(), { files: { ...GLIBC, '/root/k.tar': bytes } });
const read = (bytes: Buffer) => readBundle(fakeContext(hostWith(bytes)), 'k.tar');

async function repacked(change: (entries: Parameters<typeof tarOf>[0]) => Parameters<typeof tarOf>[0]) {
  const entries: Parameters<typeof tarOf>[0] = [];
  for await (const { name, chunks } of entriesOf(hostWith(FIXTURE()), '/root/k.tar'))
    entries.push([name, await buffer(chunks)]);
  return tarOf(change(entries));
}

test.each([
  ['format 1', async () => FIXTURE()],
  ['a new bundle', () => create()],
  [
    'one that was unpacked and packed again',
    () =>
      repacked((all) => [
        ['./', '', { type: 'directory' }],
        ...all.toReversed().map(([name, content]) => [`./${name}`, content] as [string, Buffer]),
      ]),
  ],
])('%s has the programs, manifests and images, and installs with no network', async (_what, bytes) => {
  const host = hostWith(await bytes());
  const bundle = await readBundle(fakeContext(host), 'k.tar');
  expect(bundle).toMatchObject({
    kubernetesVersion: VERSION,
    manifests: [{ name: '/root/add-on.yaml', text: MANIFEST }],
  });
  expect(bundle.images.map(({ name }) => name)).toEqual([
    ...imagesFor(cluster),
    'ghcr.io/add/on:1',
    'docker.io/library/nginx:latest',
  ]);
  expect(bundle.images.map(({ blobs }) => blobs.length)).toEqual(Array(9).fill(4));
  expect((await install(host, { bundle })).names).toHaveLength(5);
  expect(await host.files.read('/usr/local/bin/kubelet')).toBe(`kubelet ${VERSION}`);
  expect(host.requests).toEqual([]);
});

test('the same contents give the same bytes, with the blobs of one architecture, each once', async () => {
  const [one, other] = [await create(), await create()];
  expect(one.equals(other)).toBe(true);
  expect(String(one).match(/shared layer|library\/nginx a\w+64/g)).toEqual(['shared layer', 'library/nginx amd64']);
});

test('an image that is named by its digest keeps that digest', async () => {
  const digest = publish(new Map(), 'nginx');
  const { images } = await read(await create({ moreImages: [`nginx:1.29@${digest}`] }));
  expect(images.at(-1)).toMatchObject({
    name: `docker.io/library/nginx@${digest}`,
    descriptor: { digest },
    blobs: { length: 5 },
  });
});

test.each<[string, Partial<BundleRequest>, (site: Site) => unknown, RegExp]>([
  [
    'an unknown image',
    { moreImages: ['ghcr.io/add/on:2'] },
    () => {},
    /image-not-found: Cannot pull ghcr.io\/add\/on:2/,
  ],
  [
    'a private image',
    {},
    (site) => site.set('https://ghcr.io/v2/add/on/manifests/1', () => ({ status: 401 })),
    /registry-denied/,
  ],
  [
    'a changed layer',
    {},
    (site) => site.set(`https://store.test/sha256:${sha256('shared layer')}`, 'other'),
    /checksum-mismatch/,
  ],
  [
    'an image without that architecture',
    {},
    (site) => site.set('https://ghcr.io/v2/add/on/manifests/1', '{"manifests":[]}'),
    /no image for linux\/amd64/,
  ],
])('creating one fails for %s', async (_what, request, change, message) => {
  expect(await failureOf(create(request, change))).toMatch(message);
});

test.each<[string, () => Promise<Buffer>, RegExp]>([
  [
    'for another architecture',
    () => create({ architecture: 'arm64' }),
    /^refused bundle-mismatch: k.tar is for arm64, but this host is amd64/,
  ],
  ['compressed', async () => gzipSync(FIXTURE()), /^refused bundle-damaged: .*gunzipped/],
  ['empty', async () => Buffer.alloc(0), /^refused bundle-damaged/],
  ['from a newer nodeboot', () => tarOf([['bundle.json', '{"formatVersion":2}']]), /^refused bundle-too-new/],
  [
    'with an entry outside its folder',
    () => repacked((all) => [...all, ['programs/runc/../../../etc/passwd', '']]),
    /points outside its folder/,
  ],
  ['with an absolute entry', () => repacked((all) => [['/etc/passwd', ''], ...all]), /points outside its folder/],
  [
    'with a link',
    () => repacked((all) => [...all, ['programs/runc/x', '', { type: 'symlink', linkname: '/' }]]),
    /is a symlink/,
  ],
  [
    'with an added program',
    () => repacked((all) => [...all, ['programs/runc/x', 'x']]),
    /programs\/runc\/x does not match its checksum/,
  ],
  ['without an entry', () => repacked((all) => all.filter(([name]) => !name.endsWith('/ctr'))), /ctr is missing/],
])('a bundle that is %s is refused', async (_what, bytes, message) => {
  expect(await failureOf(read(await bytes()))).toMatch(message);
});

test('a bundle that is cut off anywhere is refused as truncated', async () => {
  const bytes = FIXTURE();
  const cuts = fc.oneof(
    fc.integer({ min: 1024, max: bytes.length - 2048 }),
    fc.integer({ min: 2, max: 100 }).map((blocks) => blocks * 512),
  );
  const property = fc.asyncProperty(cuts, async (length) => {
    expect(await failureOf(read(bytes.subarray(0, length)))).toMatch(/^refused bundle-damaged: .*it is truncated/);
  });
  await fc.assert(property, { seed: 15, numRuns: 60 });
});

test('a bundle for another version, or too large for the disk, installs nothing', async () => {
  const host = hostWith(FIXTURE());
  const [bundle, before] = [await readBundle(fakeContext(host), 'k.tar'), contentsOf(host.disk)];
  expect(await failureOf(install(host, { bundle, version: 'v1.33.4' }))).toMatch(
    /^refused bundle-mismatch: .*v1.34.3, but this node needs v1.33.4/,
  );
  host.disk.space = async () => ({ totalBytes: 1e9, freeBytes: 100, totalInodes: 9, freeInodes: 9 });
  expect(await failureOf(install(host, { bundle }))).toMatch(/^refused disk-space-low/);
  expect(contentsOf(host.disk)).toEqual(before);
});

test('a bundle that changes after it was verified installs nothing', async () => {
  const host = hostWith(FIXTURE());
  const bundle = await readBundle(fakeContext(host), 'k.tar');
  await host.files.write(
    '/root/k.tar',
    Buffer.from(FIXTURE().toString('latin1').replace('ctr v2.3.4', 'ctr v6.6.6'), 'latin1'),
    0o644,
  );
  expect(await failureOf(install(host, { bundle }))).toMatch(/changed while it was being read/);
  expect(await host.files.exists('/usr/local')).toBe(false);
});

test.each([
  ['ctr: unpack failed', /^failed image-import-failed: Cannot import registry.k8s.io/],
  ['write: no space left on device', /^failed disk-space-low/],
])('an import that ends with "%s" is explained, as is an image that the bundle lacks', async (stderr, message) => {
  const host = hostOn(new Map(), {
    files: { '/root/k.tar': FIXTURE() },
    programs: { ctr: () => ({ status: 1, stderr }) },
  });
  const bundle = await readBundle(fakeContext(host), 'k.tar');
  const context = await installContext(host, { bundle, cluster: { ...cluster, dns: { imageTag: 'v9' } } });
  expect(await failureOf(importImages(context, bundle))).toMatch(message);
  expect(context.findings).toMatchObject([{ id: 'bundle-lacks-image', cause: expect.stringContaining('coredns:v9') }]);
});

test.each([
  ['nginx', 'docker.io/library/nginx:latest'],
  ['calico/node:v3', 'docker.io/calico/node:v3'],
  ['docker.io/nginx:1', 'docker.io/library/nginx:1'],
  ['localhost:5000/a/b', 'localhost:5000/a/b:latest'],
  ['quay.io/cilium/cilium:v1@sha256:ab', 'quay.io/cilium/cilium@sha256:ab'],
])('the runtime knows %s as %s', (image, name) => expect(fullName(image)).toBe(name));
