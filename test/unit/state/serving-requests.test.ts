import { generateKeyPairSync } from 'node:crypto';
import { execFileSync } from 'node:child_process';
import forge from 'node-forge';
import { expect, test } from 'vitest';
import { completeCluster } from '../../../src/config/cluster-defaults.ts';
import { certificateRequest, fromDer } from '../../../src/pki/issue.ts';
import { readRequest } from '../../../src/pki/request.ts';
import { doubtAbout, type Known } from '../../../src/state/serving-requests.ts';

const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const networking = { podSubnet: '10.244.0.0/16' };
const apiServer = { certSANs: ['cp1', '*.api.example.com', '192.0.2.99'] };
const worker = (...addresses: string[]) => ({ isControlPlane: false, addresses });
const known: Known = {
  cluster: completeCluster({ controlPlaneEndpoint: 'lb:6443', networking, apiServer }, 'v1.34.3'),
  nodeboot: { virtualAddress: '192.0.2.200' },
  apiNames: ['kubernetes', 'cp1', '192.0.2.11', '10.96.0.1'],
  apiAddresses: ['192.0.2.11', '192.0.2.13'],
  nodes: new Map([
    ['cp1', { isControlPlane: true, addresses: ['cp1', '192.0.2.11', '192.0.2.200'] }],
    ['a', worker('a', '192.0.2.21', '2001:db8::21')],
    ['b', worker('b', '192.0.2.22')],
    // A kubelet writes whatever addresses it likes.
    ['liar', worker('192.0.2.23', '192.0.2.22', '192.0.2.13', '192.0.2.99', '10.96.0.10', '10.244.1.5', '127.0.0.1')],
    ...['lb', 'kubernetes', 'x.api.example.com'].map((name) => [name, worker()] as const),
  ]),
};

function pemOf(node: string, altNames: string[], organizations = ['system:nodes']) {
  return certificateRequest({ commonName: `system:node:${node}`, organizations, altNames, usages: [] }, privateKey);
}

function judge(node: string, pem: string, spec = {}) {
  const user = { username: `system:node:${node}`, groups: ['system:nodes'] };
  return doubtAbout(known, { spec: { ...user, request: btoa(pem), signerName: '', usages: ['server auth'], ...spec } });
}

test.for([
  ['a', ['a', '192.0.2.21', '2001:db8:0::21']],
  ['a', ['192.0.2.21']],
  ['cp1', ['cp1', '192.0.2.11']],
  ['liar', ['liar', '192.0.2.23']],
] as const)('%s may have %j', ([node, altNames]) => {
  expect(judge(node, pemOf(node, [...altNames]))).toBeUndefined();
});

test.for([
  ['a', 'auth.example.com', "is not the Node's name"],
  ['a', 'a.example.com', "is not the Node's name"],
  ['a', '*.a', "is not the Node's name"],
  ['a', 'b', "is not the Node's name"],
  ['a', '192.0.2.22', 'belongs to the Node b'],
  ['a', '192.0.2.50', 'is not an address of its Node'],
  ['liar', '192.0.2.22', 'belongs to the Node b'],
  ['liar', '192.0.2.13', 'belongs to the API server'],
  ['liar', '192.0.2.99', 'belongs to the API server'],
  ['liar', '10.96.0.10', 'range of Services'],
  ['liar', '10.244.1.5', 'range of pods'],
  ['liar', '127.0.0.1', 'loopback'],
  ['cp1', '192.0.2.200', 'belongs to the API server'],
  ['lb', 'lb', 'belongs to the API server'],
  ['kubernetes', 'kubernetes', 'belongs to the API server'],
  ['x.api.example.com', 'x.api.example.com', 'belongs to the API server'],
  ['gone', 'gone', 'there is no Node'],
])('%s may not have %s', ([node, altName, why]) => {
  expect(judge(node!, pemOf(node!, [altName!]))).toContain(why);
});

test("only a kubelet's own request for a server certificate passes", () => {
  const honest = pemOf('a', ['a']);
  expect(judge('a', honest, { username: 'a' })).toContain('no kubelet');
  expect(judge('a', honest, { groups: [] })).toContain('no kubelet');
  expect(judge('a', honest, { usages: ['server auth', 'client auth'] })).toContain('more than');
  expect(judge('a', pemOf('b', ['a']))).toContain('its subject');
  expect(judge('a', pemOf('a', ['a'], ['system:nodes', 'system:masters']))).toContain('its subject');
  expect(judge('a', pemOf('a', []))).toContain('no name');
  for (const text of ['', honest + pemOf('a', ['kubernetes']), honest.replace(/\n.{8}/, '\n')])
    expect(judge('a', text)).toBe('it cannot be decoded');
});

test('a second value anywhere, of which the signer would take the first, is not approved', () => {
  const [honest, dishonest] = ['a', 'kubernetes'].map((name) => forge.pem.decode(pemOf('a', [name]))[0]!.body);
  // From the request down to the attribute, its set, the list of extensions and the extension; and to the subject's parts.
  for (const path of [[0], [0, 3, 0], [0, 3, 0, 1], [0, 3, 0, 1, 0, 0], [0, 1, 1, 0]]) {
    const [tree, other] = [fromDer(dishonest!), fromDer(honest!)];
    const [items, extra] = [tree, other].map(
      (root) => path.reduce((node, at) => node.value[at] as typeof root, root).value as (typeof root)[],
    );
    items!.push(extra!.at(-1)!);
    const pem = forge.pem.encode({ type: 'CERTIFICATE REQUEST', body: forge.asn1.toDer(tree).getBytes() });
    expect(judge('a', pem), path.join()).toBe('it cannot be decoded');
  }
});

test.for([
  ['subjectAltName=critical,DNS:a', false],
  ['subjectAltName=DNS:a,IP:192.0.2.21', false],
  ['subjectAltName=DNS:a,URI:spiffe://cluster/api', true],
  ['subjectAltName=DNS:a,email:root@example.com', true],
  ['basicConstraints=CA:TRUE', true],
] as const)("OpenSSL's request with %s", ([extension, asksForMore]) => {
  const args = 'req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:a -addext';
  const pem = execFileSync('openssl', [...args.split(' '), extension], { encoding: 'utf8', stdio: 'pipe' });
  expect(readRequest(pem)).toMatchObject({ commonNames: ['system:node:a'], asksForMore });
});
