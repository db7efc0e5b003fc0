import type { Job, ServiceSpec } from '../../src/model/service.ts';
import { servicePaths, SIGNATURE } from './paths.ts';

const CONTAINER_SETTINGS = `Delegate=yes
TasksMax=infinity
LimitNPROC=infinity
`;

/** One word of a unit file, with no specifier left in it. */
function unitWord(text: string): string {
  const plain = text.replaceAll('%', '%%');
  return /^[\w@%+=:,./-]+$/.test(plain) ? plain : JSON.stringify(plain);
}

function argumentWord(text: string): string {
  return unitWord(text).split('$').join('$$');
}

function commandSettings(service: ServiceSpec): string {
  const words = [
    unitWord(service.program),
    ...service.arguments.map(argumentWord),
    ...service.argumentVariables.map((name) => `$${name}`),
  ];
  const files = service.environmentFiles.map((path) => `EnvironmentFile=-${path.replaceAll('%', '%%')}`);
  return [...files, `ExecStart=${words.join(' ')}`].join('\n');
}

export function systemdUnit(service: ServiceSpec): string {
  return `${SIGNATURE} Your own settings go in a drop-in.
[Unit]
Description=${service.description}
Wants=network-online.target
After=network-online.target

[Service]
${commandSettings(service)}

[Install]
WantedBy=multi-user.target
`;
}

/** What nodeboot adds to any unit, its own or a distribution's. It sorts early, so that other drop-ins win. */
export function systemdDropIn(service: ServiceSpec): string {
  return `${SIGNATURE}
[Unit]
After=${['swap.target', ...service.after.map((name) => `${name}.service`)].join(' ')}
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-${servicePaths(service.name).environment}
ExecStartPre=-/bin/sh ${servicePaths(service.name).prepare}
Restart=always
RestartSec=1
KillMode=process
${service.runsContainers ? CONTAINER_SETTINGS : ''}`;
}

/** Sorts last, to override a drop-in with which the service cannot work. */
export function systemdOverride(service: ServiceSpec): string {
  return `${SIGNATURE}
[Service]
StandardOutput=journal
StandardError=inherit
ExecStart=
${commandSettings(service)}
`;
}

/** The two log levels keep the job's own lines, and drop systemd's three about each run. */
export function systemdJob({ description, command: [program = '', ...rest] }: Job): string {
  return `${SIGNATURE} Your own settings go in a drop-in.
[Unit]
Description=${description}
StartLimitIntervalSec=0

[Service]
Type=oneshot
ExecStart=${[unitWord(program), ...rest.map(argumentWord)].join(' ')}
SyslogLevel=notice
LogLevelMax=notice
`;
}

export function systemdTimer({ description, pauseSeconds }: Job): string {
  return `${SIGNATURE} Your own settings go in a drop-in.
[Unit]
Description=${description}

[Timer]
OnActiveSec=5
OnUnitInactiveSec=${pauseSeconds}
AccuracySec=1

[Install]
WantedBy=timers.target
`;
}
