import { expect, test } from 'vitest';
import { readCommandLine } from '../../../commands/support/command-line.ts';
import { allCommands } from '../support/commands.ts';

const commands = await allCommands();
const read = (typed: string) => readCommandLine(typed.split(' ').filter(Boolean), commands);

test.for([
  ['init phase --config C upload-certs --upload-certs', 'init:phase:upload-certs --config=C --upload-certs'],
  ['--kubeconfig F token create', 'token:create --kubeconfig=F'],
  ['token --dry-run --kubeconfig=F create T', 'token:create --dry-run --kubeconfig=F -- T'],
  ['init --config phase phase certs sa', 'init:phase:certs:sa --config=phase'],
  ['--json -v 2 certificates renew all', 'certs:renew --json --v=2 -- all'],
  ['join --token T phase.example:6443', 'join --token=T -- phase.example:6443'],
  ['join -- phase', 'join -- phase'],
  ['reset -fv5', 'reset --force --v=5'],
  ['reset -v=1 -yf=false --v 3', 'reset --v=3 --yes'],
  ['reset --force=T --cleanup-tmp-dir=0', 'reset --force --no-cleanup-tmp-dir'],
  ['reset --cleanup-tmp-dir --no-cleanup-tmp-dir', 'reset --no-cleanup-tmp-dir'],
  [
    'reset --skip-phases=a --cert-dir A --skip-phases b --cert-dir=',
    'reset --skip-phases=a --skip-phases=b --cert-dir=',
  ],
  ['token list -ojsonpath={.a=b}', 'token:list --output=jsonpath={.a=b}'],
  ['version -o json --output=', 'version'],
  ['token create --description --help', 'token:create --description=--help'],
])('%s', ([typed, expected]) => {
  const { id, argv, ...rest } = read(typed);
  expect([id, ...argv].join(' ')).toBe(expected);
  expect(rest).toMatchObject({ errors: [], unused: [], asksForHelp: false });
});

test.for([
  ['reset --force=perhaps', '--force takes true or false'],
  ['reset -force', 'There is no flag -orce'],
  ['reset --tokn=secret', 'There is no flag --tokn.'],
  ['reset --constructor', 'There is no flag --constructor'],
  ['reset --cert-dir', '--cert-dir needs a value'],
  ['upgrade -y apply', 'There is no flag -y'],
])('%s is refused', ([typed, error]) => {
  expect(read(typed).errors).toEqual([expect.stringContaining(error)]);
});

test('a flag for which kubeadm has no use either is taken, and named', () => {
  expect(read('--kubeconfig F config images list --vmodule=a=1')).toMatchObject({
    argv: [],
    errors: [],
    unused: ['--kubeconfig', '--vmodule'],
  });
});
