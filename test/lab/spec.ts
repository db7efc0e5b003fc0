// The OCI runtime spec of one test host.

export interface Bind {
  from: string;
  to: string;
  writable?: boolean;
}

export interface Spec {
  hostname: string;
  /** Names both the network namespace and the cgroup. */
  namespace: string;
  pid1: string[];
  binds: Bind[];
}

// No SYS_MODULE or SYS_TIME: the kernel and the clock are the machine's.
const capabilities = `AUDIT_WRITE BPF CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE
  MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT
  SYS_CHROOT SYS_NICE SYS_PTRACE`
  .split(/\s+/)
  .map((name) => `CAP_${name}`);

export function runtimeSpec({ hostname, namespace, pid1, binds }: Spec): object {
  const filesystem = (type: string, destination: string, ...options: string[]): object => ({
    type,
    source: type,
    destination,
    options,
  });
  return {
    ociVersion: '1.0.2',
    hostname,
    root: { path: 'rootfs' },
    process: {
      args: pid1,
      cwd: '/',
      user: { uid: 0, gid: 0 },
      env: ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin', 'HOME=/root', 'container=lxc'],
      capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
    },
    mounts: [
      filesystem('proc', '/proc'),
      filesystem('tmpfs', '/dev', 'mode=755'),
      filesystem('devpts', '/dev/pts', 'newinstance', 'ptmxmode=0666', 'mode=0620'),
      filesystem('tmpfs', '/dev/shm', 'mode=1777'),
      filesystem('sysfs', '/sys', 'ro'),
      filesystem('cgroup', '/sys/fs/cgroup', 'rw'),
      filesystem('tmpfs', '/run', 'mode=755'),
      filesystem('tmpfs', '/tmp', 'mode=1777'),
      ...binds.map(({ from, to, writable }) => ({
        type: 'bind',
        source: from,
        destination: to,
        options: ['bind', writable ? 'rw' : 'ro'],
      })),
    ],
    linux: {
      cgroupsPath: namespace,
      namespaces: [
        ...['pid', 'mount', 'uts', 'ipc', 'cgroup'].map((type) => ({ type })),
        { type: 'network', path: `/run/netns/${namespace}` },
      ],
      devices: [{ path: '/dev/kmsg', type: 'c', major: 1, minor: 11, fileMode: 0o400 }],
      resources: { devices: [{ allow: true, access: 'rwm' }] },
      readonlyPaths: ['/proc/sys/vm', '/proc/sys/kernel', '/proc/sys/fs', '/proc/sysrq-trigger'],
    },
  };
}
