// What commands write, where they write it, and what others on the host can see of it.
import { expect, test } from 'vitest';
import { eventually } from '../lab/eventually.ts';
import { sharedLab } from '../lab/fixture.ts';

const shared = sharedLab((lab) => lab.host('node', { init: 'runit', images: false }));

const TOKEN = 'k3x9qa.7f2m0c4v8b1n6z5w';
/** Nothing listens there, so it waits. */
const JOIN = 'nodeboot join phase kubelet-start 127.0.0.1:9 --discovery-token-unsafe-skip-ca-verification';
const WAITING = 'Cannot reach';

test.each(['token generate', 'token generate --json', '--help'])('%s fails if its output is lost', async (words) => {
  const { status, stderr } = await shared().sh(`nodeboot ${words} >/dev/full`);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(/no space left.*\[output-lost\]/) });
});

test('--events prints the phases and findings as they come, and last the result, with no secret', async () => {
  const { stdout, status } = await shared().sh(
    `nodeboot init --token ${TOKEN} --dry-run --events --node-ip 10.77.0.99`,
  );
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.slice(0, 2)).toMatchObject([{ type: 'planned' }, { type: 'started', phase: 'preflight' }]);
  expect(events).toContainEqual({ type: 'finding', finding: expect.objectContaining({ id: 'address-not-local' }) });
  expect(events).toContainEqual(expect.objectContaining({ type: 'ended', phase: 'certs/ca', status: 'changed' }));
  expect([status, events.pop()]).toMatchObject([2, { type: 'result', result: { ok: false } }]);
  expect(JSON.stringify(events)).not.toContain(TOKEN);
});

test('output that a nearly full disk cuts short is a failure, and a reader that has had enough is not', async () => {
  const host = shared();
  await host.must('mkdir /small; mount -t tmpfs -o size=4k none /small');
  const { status, stderr } = await host.sh('nodeboot config schema >/small/schema.json');
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('[output-lost]') });
  expect(await host.must('stat -c %s /small/schema.json')).toBe('4096');
  expect(await host.run(['bash', '-o', 'pipefail', '-c', 'nodeboot config schema | true'])).toMatchObject({
    status: 0,
    stderr: '',
  });
});

test.each([
  ['under nohup a hangup is ignored', `nohup ${JOIN} --token ${TOKEN}`, 'nohup.out', 'SIGTERM'],
  ['on a terminal a hangup interrupts', `${JOIN} --token ${TOKEN} 2>terminal.log`, 'terminal.log', 'SIGHUP'],
])('%s', async (_name, command, log, endedBy) => {
  const host = shared();
  const session = host.start(['sh', '-c', `echo $$ >pid; exec ${command}`], { terminal: true });
  await eventually(async () => expect(await host.read(log)).toContain(WAITING));
  await host.must(
    'pid=$(cat pid); kill -HUP $pid; while grep -q "^ShdPnd:.*1$" /proc/$pid/status; do :; done; kill $pid || true',
  );
  await session.result;
  expect(await host.read(log)).toContain(`Interrupted by ${endedBy}`);
});

test.each([`--token ${TOKEN}`, '--token-file token', '--token-file - <token'])(
  'ps does not show the token of a join that waits, given as %s',
  async (words) => {
    const host = shared();
    await host.write('/root/token', `${TOKEN}\n`, 0o600);
    const join = host.start(['sh', '-c', `echo $$ >pid; exec ${JOIN} ${words}`]);
    await join.waitForLine(new RegExp(WAITING));
    const [command, name] = (await host.must('cd /proc/$(cat pid); tr "\\0" " " <cmdline; echo; cat comm')).split('\n');
    await join.signal('SIGTERM');
    expect(await join.result).toMatchObject({ status: 130 });
    expect(command).toContain('join phase kubelet-start');
    expect(command).not.toContain(TOKEN);
    expect(name).toMatch(/^node(boot)?$/);
  },
);

test.for([
  { command: 'doctor --bundle', file: 'out.tar.gz', other: 'tar -czf - /etc/hostname' },
  {
    command: 'config migrate --old-config old.yaml --new-config',
    file: 'new.yaml',
    other: 'echo "# mine"; cat old.yaml',
  },
  {
    command: 'certs generate-csr --cert-dir csr --kubeconfig-dir',
    argument: 'csr',
    file: 'csr/admin.conf.csr',
    other: 'echo mine',
  },
])('$command replaces only its own kind of file, unless it is forced', async ({ command, argument, file, other }) => {
  const host = shared();
  await host.write('/root/old.yaml', 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n');
  await host.must(`mkdir -p csr; (${other}) >${file}; chown 1234:1234 ${file}; cp ${file} before`);
  const run = (more = '') => host.sh(`nodeboot ${command} ${argument ?? file} ${more}`);

  expect(await run()).toMatchObject({ status: 3, stderr: expect.stringContaining('add --force') });
  await host.must(`cmp ${file} before`);
  expect(await run('--force')).toMatchObject({ status: 0 });
  expect(await host.must(`stat -c '%u:%g %a' ${file}`)).toBe('0:0 600');
  expect(await run()).toMatchObject({ status: 0 });

  await host.must(`rm ${file}; mkfifo ${file}`);
  expect(await run('--force')).toMatchObject({ status: 3, stderr: expect.stringContaining('not a regular file') });
});
