import type { HostSetting, ServiceSpec } from '../../src/model/service.ts';
import { commandLine, quote } from '../../src/model/shell.ts';
import { HOST_SETTINGS_DIR, SIGNATURE } from './paths.ts';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
export const SHARE_MOUNTS = 'mount --make-rshared /';
const MOUNT_CGROUPS = "grep -q ' /sys/fs/cgroup[ /]' /proc/self/mounts || mount -t cgroup2 cgroup2 /sys/fs/cgroup";

/** Runs before each start, and restores what a reboot loses. */
export function prepareScript(service: ServiceSpec, { sharedMounts }: { sharedMounts: boolean }): string {
  return `#!/bin/sh
${SIGNATURE} Runs before each start of ${service.name}.
PATH=${SYSTEM_PATH}
${[
  ...service.directories.map((directory) => commandLine(['mkdir', '-p', directory])),
  MOUNT_CGROUPS,
  ...(sharedMounts ? [SHARE_MOUNTS] : []),
].join('\n')}
for setting in ${HOST_SETTINGS_DIR}/*.sh; do
  [ ! -e "$setting" ] || /bin/sh "$setting"
done
exit 0
`;
}

export interface SettingFile {
  path: string;
  line: string;
}

interface SettingFiles {
  /** Run before each start of the kubelet. Its line is the command that applies the setting. */
  script: SettingFile;
  /** Where most distributions look, earlier in the boot. */
  conventional?: SettingFile;
}

export function settingFiles(setting: HostSetting): SettingFiles {
  // The numbers give the order: a module brings sysctls of its own.
  const script = (name: string, line: string): SettingFile => ({ path: `${HOST_SETTINGS_DIR}/${name}.sh`, line });
  switch (setting.kind) {
    case 'load-module':
      return {
        script: script(`10-${fileName(setting.module)}`, `modprobe ${quote(setting.module)}`),
        conventional: { path: `/etc/modules-load.d/nodeboot-${fileName(setting.module)}.conf`, line: setting.module },
      };
    case 'persist-sysctl': {
      const line = `${setting.key}=${setting.value}`;
      return {
        script: script(`20-${fileName(setting.key)}`, `sysctl -q -w ${quote(line)}`),
        // After 99-sysctl.conf, which is /etc/sysctl.conf.
        conventional: { path: `/etc/sysctl.d/99-zz-nodeboot-${fileName(setting.key)}.conf`, line },
      };
    }
    case 'mount-cgroups':
      return { script: script('30-cgroups', MOUNT_CGROUPS) };
    case 'share-mounts':
      return { script: script('30-shared-mounts', SHARE_MOUNTS) };
    case 'disable-swap':
      return { script: script('40-swap', 'swapoff -a') };
  }
}

function fileName(text: string): string {
  return text.replace(/[^\w.-]/g, '-');
}

/** Means the same to systemd, to a shell and to the launcher. */
export function assignment(name: string, value: string): string {
  return `${name}="${value.replace(/["\\$`]/g, '\\$&')}"`;
}

export function environmentFile(variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(([name, value]) => assignment(name, value));
  return [SIGNATURE, ...lines.toSorted(), ''].join('\n');
}
