import { execa } from 'execa';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadHosts } from '../../../src/config/load-hosts.ts';
import { clusterDocuments, sending } from '../../../src/remote/documents.ts';
import { withSsh } from '../../../src/remote/ssh.ts';
import { fakeHost } from '../support/fake-host.ts';
import { fileOf } from './support.ts';

const load = (text: string) => loadHosts(fakeHost({ files: { '/root/cluster.yaml': text } }), 'cluster.yaml');
const withEntry = (entry: object) => fileOf(['cp1', 'w1'], { entries: { cp1: { name: 'one' }, w1: entry } });
const withDocument = (kind: string, body: string) =>
  `${fileOf(['cp1'])}---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ${kind}\n${body}`;

test.for([
  [withEntry({ ssh: '-oProxyCommand=id' }), /line \d+: hosts\[1\].ssh must be a destination/],
  [withEntry({ ssh: 'root@w1:2222' }), /must start with ssh:/],
  [withEntry({ ssh: 'root@10.0.0.1' }), /is the virtual address/],
  [withEntry({ ssh: 'cp1' }), /like that of an earlier host/],
  [withEntry({ name: 'one' }), /name is one, like that of an earlier host/],
  [withEntry({ name: '$(id)' }), /must be a DNS name/],
  [withEntry({ role: 'master' }), /must be one of control-plane, worker/],
  [withEntry({ labels: { 'a;b': 'c' } }), /has the key "a;b"/],
  [withEntry({ labels: { a: '`id`' } }), /must be at most 63 letters/],
  [fileOf(['w1']), /has no control plane/],
  [fileOf(['cp1']).replace('10.0.0.1', '10.0.0.1/24'), /no prefix length/],
  [fileOf(['cp1'], { cluster: { kubernetesVersion: 'stable' } }), /must be a full version/],
  [fileOf(['cp1'], { fields: { install: { bundle: 'a', mirror: 'https://m' } } }), /cannot be combined/],
  [withDocument('InitConfiguration', 'nodeRegistration: {name: one}'), /name cannot be used together with Hosts/],
  [withDocument('JoinConfiguration', 'dryRun: true'), /dryRun cannot be used/],
  [fileOf(['cp1']).replace(/---\n[^-]*kind: Hosts[^]*/, ''), /has no Hosts document/],
] as const)('a mistake is named: %$', async ([text, cause]) => {
  await expect(load(text)).rejects.toMatchObject({
    kind: 'invalid',
    findings: [{ cause: expect.stringMatching(cause) }],
  });
});

test('labels that are empty or numbers are taken as text', async () => {
  const { hosts } = await load(withEntry({ labels: { 'node-role.kubernetes.io/worker': null, rack: 7 } }));
  expect(hosts[1]?.labels).toEqual({ 'node-role.kubernetes.io/worker': '', rack: '7' });
});

test("a host's finding about what it was sent names the line of the user's file", async () => {
  const text = `# one\n# two\n${fileOf(['cp1'], { cluster: { apiServer: { extraArgs: [{ name: 'bad', value: 'x' }] } } })}`;
  const file = await load(text);
  const [, { input, translate }] = sending(file, clusterDocuments(file));
  const lineIn = (whole: string) => whole.split('\n').findIndex((line) => line.includes('name: bad')) + 1;
  expect(translate!(`(standard input, line ${lineIn(input!)})`)).toBe(`(cluster.yaml, line ${lineIn(text)})`);
});

test("any text reaches the remote program as it is, through the login shell and sudo's wrapper", async () => {
  const host = fakeHost({ programs: { ssh() {} } });
  // As sshd does, with sudo left out for a user who is not root.
  host.processes.query = async (argv) => {
    const { stdout } = await execa('sh', ['-c', argv.at(-1)!.replace('sudo -n --', '')]);
    return { status: 0, stdout, stderr: '' };
  };
  const word = "a'; touch /tmp/x; '$(id) `id` \\ \" * \n--";
  const words = [
    word,
    ...fc.sample(fc.string({ unit: 'grapheme' }), { seed: 16, numRuns: 50 }).map((one) => one.replaceAll('\0', '')),
  ];
  const { stdout } = await withSsh(host, (shell) => shell('w1', ['printf', '%s\\0', ...words]));
  expect(stdout.split('\0').slice(0, -1)).toEqual(words);
});

test.for([
  ['root@w1: Permission denied (publickey,password).', 'ssh-login-refused'],
  ['@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\nHost key verification failed.', 'ssh-host-key'],
  ['ssh: Could not resolve hostname w1: Name or service not known', 'ssh-unreachable'],
] as const)('"%s" is %s', async ([stderr, id]) => {
  const host = fakeHost({ programs: { ssh: () => ({ status: 255, stderr }) } });
  await expect(withSsh(host, (shell) => shell('w1', ['true']))).rejects.toMatchObject({ findings: [{ id }] });
});
