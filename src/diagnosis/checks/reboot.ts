// Whether the node comes back after a reboot.
import { HOST_SETTINGS_DIR, servicePaths } from '../../../templates/services/paths.ts';
import { runtimeName } from '../../cri/process.ts';
import type { Host } from '../../host/host.ts';
import { bootScripts, readAll } from '../../init-systems/shared/boot-scripts.ts';
import { nameOfPid1 } from '../../init-systems/shared/processes.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command, type Remedy } from '../../model/remedy.ts';
import type { HostSetting, ServiceState } from '../../model/service.ts';
import type { CheckContext, ClusterCheckContext } from './context.ts';
import { settingsToKeep } from './settings-to-keep.ts';

const ROOTS = ['/etc', '/usr/local/lib', '/usr/lib', '/lib'];

/** A node that is set up already is not refused for this: `init` and `join` may be repairing it. */
function certain({ finished, command: name }: CheckContext): typeof errorFinding {
  return finished && name !== 'doctor' ? warningFinding : errorFinding;
}

/** Whether the container's own command starts its programs, which cannot be seen from inside. */
async function hasEntrypoint({ host, init, inContainer }: CheckContext): Promise<boolean> {
  return init.name === 'none' && (await inContainer()) && !/^d?init$/.test((await nameOfPid1(host)) ?? '');
}

/** The kernel marks each process that descends from a login. */
async function isFromLogin({ files }: Host, pid: number | undefined): Promise<boolean> {
  const [own, first] = await Promise.all([pid, 1].map((one) => files.tryRead(`/proc/${one}/loginuid`)));
  return own !== undefined && first !== undefined && own !== first;
}

export async function checkRuntimeAtBoot(context: CheckContext, state: ServiceState | undefined): Promise<Finding[]> {
  if (state?.status !== 'running') return [];
  const { host, init, cri } = context;
  const service = runtimeName(cri.socket);
  const check = `Service-${service}`;
  if (!state.enabled) {
    // `kubelet-start` enables it.
    if (!context.finished) return [];
    return [
      certain(context)('runtime-not-enabled', `${service} is running, but will not start at the next boot.`, {
        evidence: [{ source: init.title, lines: [`the service ${service} is not enabled`] }],
        remedies: [{ kind: 'enable-service', service }],
        check,
      }),
    ];
  }
  if (!state.unmanaged || (await hasEntrypoint(context))) return [];
  const byHand = await isFromLogin(host, state.pid);
  const cause = byHand
    ? `${service} was started from a login session and has no service, so it will not start at the next boot.`
    : `${service} has no service and is in no boot script that nodeboot knows, so it may not start at the next boot.`;
  return [
    (byHand ? certain(context) : warningFinding)('runtime-not-enabled', cause, {
      evidence: [{ source: '/proc', lines: [`${service} (process ${state.pid})`] }],
      remedies: [advice(`Define a service named ${service}, as its package does, or start it from a boot script.`)],
      check,
    }),
  ];
}

/** On a host whose init has no adapter, only the operator can have the kubelet started at boot. */
export async function checkKubeletAtBoot(context: CheckContext): Promise<Finding[]> {
  const { host, init } = context;
  // Where `none` was named, installing the service says this.
  if (init.name !== 'none' || (!init.isFallback && !context.finished) || (await hasEntrypoint(context))) return [];
  const { respawner } = servicePaths('kubelet');
  if ((await bootScripts(host.files)).includes(respawner)) return [];
  const pid1 = (await nameOfPid1(host)) ?? 'unknown';
  const start = `[ ! -e ${respawner} ] || /bin/sh ${respawner} start`;
  const remedies: Remedy[] =
    pid1 === 'init' && (await host.files.exists('/etc/inittab'))
      ? [
          command(
            "Have BusyBox's init start it.",
            'sh',
            '-c',
            'echo "$0" >> /etc/inittab',
            `::once:/bin/sh -c "${start}"`,
          ),
        ]
      : [
          advice('Write an adapter for this init, and give its path to --init-system.'),
          advice(`Or use --init-system none, and add this line to a boot script: ${start}`),
        ];
  const cause = `nodeboot has no adapter for this host's init, and found nothing that starts the kubelet at boot.`;
  const evidence = [{ source: '/proc/1/comm', lines: [pid1] }];
  return [(init.isFallback ? certain(context) : warningFinding)('service-not-at-boot', cause, { evidence, remedies })];
}

function isAppliedBy(text: string, setting: HostSetting): boolean {
  if (setting.kind === 'load-module') return text.includes(setting.module);
  if (setting.kind !== 'persist-sysctl') return text.includes('swapoff');
  const key = setting.key.replace(/[./]/g, '[./]');
  return new RegExp(`${key}[ \\t]*=[ \\t]*${setting.value}\\b|${setting.value} *> */proc/sys/${key}`).test(text);
}

function describe(setting: HostSetting): string {
  if (setting.kind === 'load-module') return `the module ${setting.module} is loaded`;
  return setting.kind === 'persist-sysctl' ? `${setting.key} is ${setting.value}` : 'swap is off, but is in /etc/fstab';
}

/** A service that nodeboot installs restores these. One from kubeadm's packages or an earlier release does not. */
export async function checkSettingsAtBoot(context: ClusterCheckContext): Promise<Finding[]> {
  // A container gets its settings from outside.
  if (context.command !== 'doctor' || (await context.inContainer())) return [];
  const { files } = context.host;
  const paths = [servicePaths('kubelet').prepare, '/etc/sysctl.conf', '/etc/modules', '/etc/conf.d/modules'];
  const directories = ROOTS.flatMap((root) => [`${root}/sysctl.d`, `${root}/modules-load.d`]);
  const texts = [await readAll(files, paths, [HOST_SETTINGS_DIR, ...directories]), await bootScripts(files)];
  const isBuiltIn = !(await files.exists('/sys/module/br_netfilter/initstate'));
  const lost = (await settingsToKeep(context)).filter(
    (setting) =>
      !isAppliedBy(texts.join('\n'), setting) &&
      !(setting.kind === 'load-module' && isBuiltIn) &&
      // Loading the module turns these on.
      !(setting.kind === 'persist-sysctl' && setting.key.startsWith('net.bridge.')),
  );
  if (lost.length === 0) return [];
  // Docker and some network add-ons turn the others on as they start. With swap on, the kubelet exits.
  const finding = lost.some(({ kind }) => kind === 'disable-swap') ? errorFinding : warningFinding;
  return [
    finding('setting-not-at-boot', 'The node depends on kernel settings that nothing restores after a reboot.', {
      evidence: [{ source: 'only for this boot', lines: lost.map(describe) }],
      remedies: lost.map((setting) =>
        // Only a service of nodeboot's runs the script that `disable-swap` leaves.
        setting.kind === 'disable-swap'
          ? command('Comment out the swap.', 'sed', '-i.bak', '/^[^#]*[[:space:]]swap[[:space:]]/s/^/#/', '/etc/fstab')
          : setting,
      ),
    }),
  ];
}

/** Several distributions apply /etc/sysctl.conf after /etc/sysctl.d, so a line there undoes the fix. */
export async function withContradictions({ files }: Host, finding: Finding): Promise<Finding> {
  const wanted = finding.remedies.filter((remedy) => remedy.kind === 'persist-sysctl');
  if (wanted.length === 0) return finding;
  const source = '/etc/sysctl.conf';
  const dotted = (key = ''): string => key.replaceAll('/', '.');
  const lines = ((await files.tryRead(source)) ?? '').split('\n').flatMap((line, index) => {
    const [, key, value] = /^\s*-?([\w./-]+)\s*=\s*(\S+)/.exec(line) ?? [];
    return wanted.some((one) => dotted(one.key) === dotted(key) && one.value !== value) ? `${index + 1}: ${line}` : [];
  });
  if (lines.length === 0) return finding;
  const script = lines.map((line) => `${parseInt(line)}s/^/#/`).join(';');
  const remove = command(`${source} undoes that. Comment it out there.`, 'sed', '-i.bak', script, source);
  return { ...finding, evidence: [...finding.evidence, { source, lines }], remedies: [...finding.remedies, remove] };
}
