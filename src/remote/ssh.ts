// Runs programs on other hosts as root, through the system's ssh, so that the user's own ssh_config applies.
import { hash, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { SYSTEM_PATH } from '../../templates/services/prepare.ts';
import type { Host } from '../host/host.ts';
import type { ProgramOptions, ProgramResult } from '../host/processes.ts';
import { failed, refused, type Failure } from '../model/failure.ts';
import { advice, command, inspect } from '../model/remedy.ts';
import { commandLine } from '../model/shell.ts';
import { hostOfDestination } from '../config/checks/hosts.ts';

/** Throws if the connection fails, and otherwise returns the program's own result. */
export type Shell = (destination: string, argv: string[], options?: ProgramOptions) => Promise<ProgramResult>;

const SSH_FAILED = 255;
/** sshd drops connections once ten are logging in, and all may pass one jump host. */
const LOGINS_AT_ONCE = 8;
const OPTIONS = [
  'BatchMode=yes',
  'ConnectTimeout=10',
  'ServerAliveInterval=5',
  'ServerAliveCountMax=6',
  // These are for a person's own sessions.
  'ClearAllForwardings=yes',
  'RemoteCommand=none',
  'RequestTTY=no',
  // One login serves all commands on a host.
  'ControlMaster=auto',
  'ControlPersist=20',
];
const AS_ROOT = '[ "$(id -u)" = 0 ] || set -- sudo -n -- "$@"; exec "$@"';
/** sudo and sshd may leave directories off PATH, and the user's umask is not for a system's files. */
const PREPARE = `PATH=$PATH:${SYSTEM_PATH}; umask 022; cd / && exec "$@"`;

export function lastLines(text: string, count = 5): string[] {
  return text.split(/\r?\n/).filter(Boolean).slice(-count);
}

function explain(destination: string, stderr: string): Failure {
  const evidence = [{ source: `ssh ${destination}`, lines: lastLines(stderr) }];
  const check = command('From this machine, connect once, and compare the fingerprint:', 'ssh', destination, 'true');
  if (stderr.includes('IDENTIFICATION HAS CHANGED')) {
    const forget = command(
      'If it was installed anew, on this machine:',
      'ssh-keygen',
      '-R',
      hostOfDestination(destination),
    );
    const cause = "The host's SSH key is not the one in known_hosts.";
    return failed('ssh-host-key', cause, { evidence, remedies: [forget, check] });
  }
  if (stderr.includes('Host key verification failed'))
    return failed('ssh-host-key', "The host's SSH key is not in known_hosts.", { evidence, remedies: [check] });
  if (/Permission denied|Too many authentication failures/.test(stderr)) {
    const remedies = [
      command('On this machine, give the host your public key:', 'ssh-copy-id', destination),
      command('Or, if your key has a passphrase:', 'ssh-add'),
    ];
    return failed('ssh-login-refused', 'The host accepts none of your SSH keys.', { evidence, remedies });
  }
  const remedies = [inspect('ssh', '-v', destination, 'true')];
  return failed('ssh-unreachable', 'The host cannot be reached over SSH.', { evidence, remedies });
}

/** The connections close by themselves once they are idle. */
export async function withSsh<T>({ files, processes }: Host, use: (shell: Shell) => Promise<T>): Promise<T> {
  if (!(await processes.find('ssh')))
    throw refused('program-missing', 'ssh is not installed on this machine.', {
      remedies: [advice("Install OpenSSH's client.")],
    });
  // Not TMPDIR, which can be too long for the path of a socket.
  const sockets = `/tmp/nodeboot-ssh-${randomBytes(8).toString('hex')}`;
  const socketOf = (destination: string): string => `${sockets}/${hash('sha256', destination).slice(0, 16)}`;
  const ssh = async (destination: string, line: string, given?: ProgramOptions): Promise<ProgramResult> => {
    const options = [...OPTIONS, `ControlPath=${socketOf(destination)}`].flatMap((option) => ['-o', option]);
    const result = await processes.query(['ssh', ...options, '--', destination, line], { timeoutMs: 0, ...given });
    if (result.status === SSH_FAILED) throw explain(destination, result.stderr);
    return result;
  };
  const logins = pLimit(LOGINS_AT_ONCE);
  await files.makeDirectory(sockets, 0o700);
  try {
    return await use(async (destination, argv, given) => {
      if (!(await files.exists(socketOf(destination)))) await logins(() => ssh(destination, 'true'));
      return ssh(destination, commandLine(['sh', '-c', AS_ROOT, 'sh', 'sh', '-c', PREPARE, 'sh', ...argv]), given);
    });
  } finally {
    await files.remove(sockets);
  }
}
