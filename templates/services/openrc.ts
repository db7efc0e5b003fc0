import type { ServiceSpec } from '../../src/model/service.ts';
import { quote } from '../../src/model/shell.ts';
import { SIGNATURE } from './paths.ts';
import { serviceScript } from './scripts.ts';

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

${serviceScript('openrc-start', service)}`;
}

/** Gives a distribution's script the same start. */
export function openrcExtension(service: ServiceSpec): string {
  return `${SIGNATURE} Extends /etc/init.d/${service.name}.\n${serviceScript('openrc-start', service)}`;
}

/** For rc.conf.d, which every service reads, and OpenRC itself too as plain settings: hence one line. */
export function openrcHook(name: string, extension: string): string {
  return `${SIGNATURE}\ncase $RC_SVCNAME in ${name}) [ ! -e ${extension} ] || . ${extension} ;; esac\n`;
}
