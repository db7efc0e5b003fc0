import { Flags } from '@oclif/core';
import { NEWEST_MINOR, OLDEST_MINOR } from '../src/model/releases.ts';
import { versionOf } from '../src/model/version.ts';
import { toYaml } from '../src/model/yaml.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

export default class Version extends BaseCommand {
  static override summary = "Print nodeboot's version, and the versions of Kubernetes that it supports.";
  static override flags = {
    output: Flags.string({
      char: 'o',
      options: ['short', 'json', 'yaml'],
      summary: "Print it in one of kubeadm's forms.",
    }),
  };

  protected async execute({ host }: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Version);
    const { major, minor } = versionOf(this.config.version);
    const gitVersion = `v${this.config.version}`;
    const platform = `linux/${host.machine.architecture}`;
    const kubernetes = { oldest: `v1.${OLDEST_MINOR}`, newest: `v1.${NEWEST_MINOR}` };
    const fields = { clientVersion: { major: `${major}`, minor: `${minor}`, gitVersion, platform }, kubernetes };
    const forms: Record<string, string> = {
      short: gitVersion,
      json: JSON.stringify(fields, null, 2),
      yaml: toYaml(fields),
    };
    const sentence = `nodeboot ${gitVersion} on ${platform}, for Kubernetes ${kubernetes.oldest} to ${kubernetes.newest}`;
    return { text: forms[flags.output ?? ''] ?? sentence, fields };
  }
}
