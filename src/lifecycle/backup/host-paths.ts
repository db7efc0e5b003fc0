// What belongs to a host and not to its control plane, although a pod may mount it.
import { TRUST_STORE_DIRS } from '../../../templates/static-pods/mounts.ts';
import { KUBELET_DIR, STATE_DIR } from '../../model/paths.ts';
import { isWithin } from '../../model/pod-mounts.ts';

const NEVER_ARCHIVED = [
  '/dev',
  '/proc',
  '/sys',
  ...['hostname', 'hosts', 'localtime', 'machine-id', 'os-release', 'resolv.conf'].map((name) => `/etc/${name}`),
  ...['group', 'nsswitch.conf', 'passwd', 'shadow'].map((name) => `/etc/${name}`),
  ...['containerd', 'crio', 'dbus', 'docker', 'netns', 'systemd', 'udev', 'xtables.lock'].flatMap((name) => [
    `/run/${name}`,
    `/var/run/${name}`,
  ]),
];

/** A folder within one of these that is mounted by itself is somebody's own. */
const TRUST_STORES = [...TRUST_STORE_DIRS, '/etc/ssl/certs'];

const SYSTEM_DIRECTORIES = [
  '/boot',
  '/usr/share/zoneinfo',
  '/var/log',
  ...['bin', 'sbin', 'lib', 'lib64'].flatMap((name) => [`/${name}`, `/usr/${name}`]),
  ...['containerd', 'containers', 'docker'].map((name) => `/var/lib/${name}`),
  `${KUBELET_DIR}/pods`,
  `${STATE_DIR}/backups`,
];

/** The kernel's files, those of running services, and those that say which host this is. */
export function isHostIdentity(path: string): boolean {
  return NEVER_ARCHIVED.some((other) => isWithin(path, other));
}

/** Of these a backup takes only the files that something names. */
export function isOfSystem(path: string): boolean {
  return (
    /^\/(home|root|tmp|var\/tmp)$/.test(path) ||
    TRUST_STORES.some((store) => isWithin(store, path)) ||
    [...NEVER_ARCHIVED, ...SYSTEM_DIRECTORIES].some((other) => isWithin(path, other) || isWithin(other, path))
  );
}

/** A folder that other programs or users rely on. Where it exists, a restore leaves its mode and owner alone. */
export function isSharedDirectory(path: string): boolean {
  return (
    /^(\/home)?\/[^/]*$|^\/var\/(run|tmp)$/.test(path) ||
    [...SYSTEM_DIRECTORIES, ...TRUST_STORES, '/etc/systemd/system'].some((other) => isWithin(other, path))
  );
}

/** Also one that has been rotated. */
export function isLog(path: string): boolean {
  return /\.log([.-][\d-]+)?(\.gz)?$/.test(path);
}
