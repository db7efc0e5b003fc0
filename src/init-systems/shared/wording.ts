import { dirname } from 'node:path';
import { assignment, settingFiles } from '../../../templates/services/prepare.ts';
import type { Remedy, WordedRemedy } from '../../model/remedy.ts';
import { maskSecrets } from '../../model/secrets.ts';
import type { HostSetting } from '../../model/service.ts';
import { commandLine, quote } from '../../model/shell.ts';
import type { InitSystem, Vocabulary } from '../contract.ts';

type Words = Pick<WordedRemedy, 'text' | 'commands'>;

export interface FullVocabulary extends Vocabulary {
  showLog(this: void, name: string): string;
  /** Without the restart that must follow. The text defaults to one that names the variables. */
  setEnvironment(name: string, variables: Record<string, string>): Words;
}

export function appendCommand(path: string, lines: string[]): string {
  return `mkdir -p ${quote(dirname(path))} && printf '%s\\n' ${commandLine(lines)} >> ${quote(path)}`;
}

/**
 * Commands that add variables to a file. A proxy with a password may not be printed, and masked it would be wrong, so
 * its command takes it from the shell, which is where nodeboot found it.
 */
export function appendVariables(path: string, variables: Record<string, string>, lead = ''): string[] {
  const entries = Object.entries(variables);
  const lines = entries.filter((entry) => !holdsSecret(entry)).map(([name, value]) => lead + assignment(name, value));
  const secret = entries.filter(holdsSecret).map(([name]) => {
    const value = `"\${${name}:-\${${name.toLowerCase()}:?}}"`;
    const quoting = quote(`s/["\\$\`]/\\\\&/g; s/.*/${lead}${name}="&"/`);
    return `chmod 600 ${quote(path)} && printf '%s\\n' ${value} | sed ${quoting} >> ${quote(path)}`;
  });
  return [appendCommand(path, lines), ...secret];
}

export function holdsSecret([name, value]: [string, string]): boolean {
  return maskSecrets(value, name) !== value;
}

export function wording(words: FullVocabulary): InitSystem['word'] {
  return (remedy) => {
    if (remedy.kind === 'remote') return remedy.worded;
    const purpose = remedy.kind === 'inspect' || remedy.kind === 'read-log' ? 'look' : 'fix';
    return { kind: remedy.kind, purpose, ...wordsFor(remedy, words) };
  };
}

function wordsFor(remedy: Exclude<Remedy, { kind: 'remote' }>, words: FullVocabulary): Words {
  const thenRestart = (name: string, text: string, commands: string[] = []): Words => {
    const restart = words.restart(name);
    const note = restart.length === 0 ? ` Then restart ${name} in the way that it was started.` : '';
    return { text: `${text}${note}`, commands: [...commands, ...restart] };
  };
  switch (remedy.kind) {
    case 'advice':
      return { text: remedy.text, commands: [] };
    case 'command':
      return { text: remedy.text, commands: [commandLine(remedy.argv)] };
    case 'inspect':
      return { commands: [commandLine(remedy.argv)] };
    case 'read-log':
      return { commands: [...words.status(remedy.service), words.showLog(remedy.service)] };
    case 'restart-service': {
      const commands = words.restart(remedy.service);
      const how = commands.length > 0 ? '' : ' in the way that it was started';
      return { text: `Restart ${remedy.service}${how}.`, commands };
    }
    case 'enable-service': {
      const commands = words.enable(remedy.service);
      const where = commands.length > 0 ? '' : ', from the entrypoint or whatever else starts programs on this host';
      return { text: `Start ${remedy.service} now and at every boot${where}.`, commands };
    }
    case 'set-service-environment': {
      const { service, variables } = remedy;
      const { text, commands } = words.setEnvironment(service, variables);
      return thenRestart(service, text ?? `Set ${Object.keys(variables).join(', ')} for ${service}.`, commands);
    }
    case 'persist-sysctl':
      return persistently(`Set ${remedy.key} to ${remedy.value}`, remedy);
    case 'load-module':
      return persistently(`Load the ${remedy.module} module`, remedy);
    case 'share-mounts':
      return persistently('Make / a shared mount', remedy);
    case 'disable-swap':
      return persistently('Turn swap off', remedy);
    case 'mount-cgroups': {
      const general = persistently('Mount the cgroups', remedy);
      return remedy.over ? general : { ...general, commands: words.mountCgroups ?? general.commands };
    }
    case 'enable-cri-plugin':
      return thenRestart('containerd', `Remove "cri" from disabled_plugins in ${remedy.configFile}.`);
    case 'set-sandbox-image':
      return thenRestart(
        'containerd',
        `This host has ${remedy.image}. Make it the sandbox image in ${remedy.configFile}.`,
      );
    case 'set-cgroup-driver': {
      const [runtime, setting] = remedy.configFile.includes('crio')
        ? ['crio', `cgroup_manager = "${remedy.driver}"`]
        : ['containerd', `SystemdCgroup = ${remedy.driver === 'systemd'} among runc's options`];
      return thenRestart(runtime, `Set ${setting} in ${remedy.configFile}.`);
    }
  }
}

/** The manual equivalent of `persist`. */
function persistently(action: string, setting: HostSetting): Words {
  const { command, script, conventional } = settingFiles(setting);
  const writes = (conventional ? [conventional, script] : [script]).map(({ path, line }) =>
    appendCommand(path, [line]),
  );
  return { text: `${action}, now and after every boot.`, commands: [command ?? script.line, ...writes] };
}
