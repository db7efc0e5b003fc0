import type { ServiceSpec } from '../../src/model/service.ts';
import { quote } from '../../src/model/shell.ts';
import { servicePaths, SIGNATURE } from './paths.ts';

/** Comes into force last, after conf.d and the script have had their say. */
function startFunction({ name, argumentVariables }: ServiceSpec): string {
  const paths = servicePaths(name);
  return `start() {
  # The launcher adds these itself, at each respawn and without a shell's help.
  for words in ${argumentVariables.map((variable) => `"$${variable}"`).join(' ')}; do
    case $command_args in
      *"\${words:-no words}"*) command_args="\${command_args%%"$words"*} \${command_args#*"$words"}" ;;
    esac
  done
  export ${argumentVariables.join(' ')}
  command=/bin/sh
  command_args="${quote(paths.launcher)} $command_args"
  respawn_delay=1
  respawn_max=0
  : "\${retry:=TERM/10/KILL/5}"
  # A start that was asked for follows no exit. A process that is left over stays on record, for the launcher to end.
  { read -r last _ <${quote(paths.starts)}; } 2>/dev/null && [ -d "/proc/$last" ] || rm -f ${quote(paths.starts)}
  default_start
}`;
}

export function openrcScript(service: ServiceSpec): string {
  return `#!/sbin/openrc-run
${SIGNATURE} Your own settings go in /etc/conf.d/${service.name}.
description=${quote(service.description)}
supervisor=supervise-daemon
rc_cgroup_cleanup=NO

depend() {
  use ${['cgroups', 'net', 'dns', ...service.after].join(' ')}
  after firewall localmount modules swap sysctl
}

${startFunction(service)}
`;
}

/** Gives a distribution's script the same start. */
export function openrcExtension(service: ServiceSpec): string {
  return `${SIGNATURE} Extends /etc/init.d/${service.name}.\n${startFunction(service)}\n`;
}

/** For rc.conf.d, which every service reads, and OpenRC itself too as plain settings: hence one line. */
export function openrcHook(name: string, extension: string): string {
  return `${SIGNATURE}\ncase $RC_SVCNAME in ${name}) [ ! -e ${extension} ] || . ${extension} ;; esac\n`;
}
