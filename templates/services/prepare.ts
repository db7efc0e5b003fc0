import { KUBELET_CONFIG, KUBELET_FLAGS_ENV } from '../../src/model/paths.ts';
import type { HostSetting, ServiceSpec } from '../../src/model/service.ts';
import { commandLine, quote } from '../../src/model/shell.ts';
import { HOST_SETTINGS_DIR, SIGNATURE } from './paths.ts';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
export const SHARE_MOUNTS = 'mount --make-rshared /';
/** The recursive form also changes mounts that are private on purpose, so it runs only where it is needed. */
const SHARE_ROOT = `grep -E '^([^ ]+ ){4}/ ' /proc/self/mountinfo | tail -n 1 | grep -q ' shared:' || ${SHARE_MOUNTS}`;
const SHARE_NEEDED = `! grep -E '^([^ ]+ ){4}/(sys|run|var|var/lib|var/lib/kubelet)? ' /proc/self/mountinfo | grep -qv ' shared:' || ${SHARE_MOUNTS}`;
const SWAP_OFF = 'swapoff -a';
/** What must still be free once the swap's contents are back in memory. */
export const SWAP_SPARE_BYTES = 128 << 20;
/** Swap stays on if the kubelet's settings have come to allow it, or if its contents do not fit in memory. */
const SWAP_OFF_IF_SAFE = [
  `grep -Eqs '^failSwapOn: *false|^[^#]*--fail-swap-on=false' ${KUBELET_CONFIG} ${KUBELET_FLAGS_ENV} /etc/default/kubelet /etc/sysconfig/kubelet /etc/conf.d/kubelet`,
  `awk '/^\\// { used += $4 } /^MemAvailable:/ { free = $2 } END { exit !(used && used + ${SWAP_SPARE_BYTES >> 10} > free) }' /proc/swaps /proc/meminfo`,
  SWAP_OFF,
].join(' || ');
const MOUNT_CGROUPS = "grep -q ' /sys/fs/cgroup[ /]' /proc/self/mounts || mount -t cgroup2 cgroup2 /sys/fs/cgroup";
const MOUNT_CGROUPS_OVER =
  '[ -e /sys/fs/cgroup/cgroup.controllers ] || [ -d /sys/fs/cgroup/memory ] || mount -t cgroup2 cgroup2 /sys/fs/cgroup';

/** Runs before each start, and restores what a reboot loses. */
export function prepareScript(service: ServiceSpec, { sharedMounts }: { sharedMounts: boolean }): string {
  return `#!/bin/sh
${SIGNATURE} Runs before each start of ${service.name}.
PATH=${SYSTEM_PATH}
${[
  ...service.directories.map((directory) => commandLine(['mkdir', '-p', directory])),
  MOUNT_CGROUPS,
  ...(sharedMounts ? [SHARE_ROOT] : []),
  ...(service.hostSettings ?? []).map((setting) => settingFiles(setting).script.line),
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
  /** Applies the setting now, where the script's line does so only on a condition. */
  command?: string;
  /** Run before each start of the kubelet. */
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
      // Writing this one drops the routes from router advertisements, even if its value stays the same.
      const unless =
        setting.key === 'net.ipv6.conf.all.forwarding'
          ? `[ "$(sysctl -n ${setting.key})" = ${quote(setting.value)} ] || `
          : '';
      return {
        script: script(`20-${fileName(setting.key)}`, `${unless}sysctl -q -w ${quote(line)}`),
        // systemd applies this after /etc/sysctl.conf. Other inits do not, and there the script has the last word.
        conventional: { path: `/etc/sysctl.d/99-zz-nodeboot-${fileName(setting.key)}.conf`, line },
      };
    }
    case 'mount-cgroups':
      return { script: script('30-cgroups', setting.over ? MOUNT_CGROUPS_OVER : MOUNT_CGROUPS) };
    case 'share-mounts':
      return { command: SHARE_MOUNTS, script: script('30-shared-mounts', SHARE_NEEDED) };
    case 'disable-swap':
      return { command: SWAP_OFF, script: script('40-swap', SWAP_OFF_IF_SAFE) };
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
