// What belongs to a host and not to its control plane, although a pod may mount it.
import { TRUST_STORE_DIRS } from '../../../templates/static-pods/mounts.ts';
import { KUBELET_DIR, STATE_DIR } from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';

const SERVICES = [
  'containerd',
  'crio',
  'dbus',
  'docker',
  'netns',
  'NetworkManager',
  'resolvconf',
  'systemd',
  'udev',
  'xtables.lock',
];
const NEVER_ARCHIVED = [
  '/dev',
  '/proc',
  '/sys',
  ...['environment', 'hostname', 'hosts', 'localtime', 'machine-id', 'os-release', 'resolv.conf'].map(
    (name) => `/etc/${name}`,
  ),
  ...['group', 'nsswitch.conf', 'passwd', 'shadow'].map((name) => `/etc/${name}`),
  ...['/run', '/var/run'].flatMap((run) => SERVICES.map((name) => `${run}/${name}`)),
];

const PROGRAM_DIRECTORIES = ['', '/usr', '/usr/local'].flatMap((prefix) =>
  ['bin', 'sbin', 'lib', 'lib64'].map((name) => `${prefix}/${name}`),
);

/** These are the system's, but a subdirectory that a pod mounts separately is not. */
const COMMON_DIRECTORIES = [...TRUST_STORE_DIRS, '/etc/ssl/certs', ...PROGRAM_DIRECTORIES, '/var/log'];

/** These are the system's, with everything below them. */
const SYSTEM_DIRECTORIES = [
  '/boot',
  '/usr/share/zoneinfo',
  ...['containers', 'journal', 'pods'].map((name) => `/var/log/${name}`),
  ...['firmware', 'modules', 'systemd', 'udev', 'aarch64-linux-gnu', 'x86_64-linux-gnu'].flatMap((name) => [
    `/lib/${name}`,
    `/usr/lib/${name}`,
  ]),
  ...['containerd', 'containers', 'docker'].map((name) => `/var/lib/${name}`),
  `${KUBELET_DIR}/pods`,
  `${STATE_DIR}/backups`,
];

/** The kernel's files, those of running services, and those that identify this host. */
export function isHostIdentity(path: string): boolean {
  return NEVER_ARCHIVED.some((other) => isWithin(path, other));
}

/** From these a backup takes only the files that a flag or a configuration file refers to. */
export function isSystemPath(path: string): boolean {
  return (
    /^\/(home|root|tmp|var\/tmp)$/.test(path) ||
    COMMON_DIRECTORIES.some((other) => isWithin(other, path)) ||
    [...NEVER_ARCHIVED, ...SYSTEM_DIRECTORIES].some((other) => isWithin(path, other) || isWithin(other, path))
  );
}

/** A directory that other programs or users rely on. Where it exists, a restore leaves its mode and owner alone. */
export function isSharedDirectory(path: string): boolean {
  return (
    /^(\/home)?\/[^/]*$|^\/var\/(run|tmp)$/.test(path) ||
    [...SYSTEM_DIRECTORIES, ...COMMON_DIRECTORIES, '/etc/systemd/system'].some((other) => isWithin(other, path))
  );
}

/** Packages and installers keep these up to date, so a restore only adds what is missing there. */
export function isInstalledSoftware(path: string): boolean {
  return PROGRAM_DIRECTORIES.some((directory) => isWithin(path, directory));
}

/** Includes rotated logs. */
export function isLog(path: string): boolean {
  return /\.log([.-][\d-]+)?(\.gz)?$/.test(path);
}
