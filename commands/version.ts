import { Flags } from '@oclif/core';
import { NEWEST_MINOR, OLDEST_MINOR } from '../src/model/releases.ts';
import { versionOf } from '../src/model/version.ts';
import { formatDocument } from '../src/output/format.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';

export default class Version extends BaseCommand {
  static override summary = "Print nodeboot's version, and the versions of Kubernetes that it supports.";
  static override flags = {
    output: Flags.string({
      char: 'o',
      options: ['short', 'json', 'yaml'],
      summary: "The output format. json and yaml have kubeadm's fields.",
    }),
  };

  protected async execute({ host }: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Version);
    const { major, minor } = versionOf(this.config.version);
    const gitVersion = `v${this.config.version}`;
    const platform = `linux/${host.machine.architecture}`;
    const kubernetes = { oldest: `v1.${OLDEST_MINOR}`, newest: `v1.${NEWEST_MINOR}` };
    const fields = { clientVersion: { major: `${major}`, minor: `${minor}`, gitVersion, platform }, kubernetes };
    const sentence = `nodeboot ${gitVersion} on ${platform}, for Kubernetes ${kubernetes.oldest} to ${kubernetes.newest}`;
    const text = flags.output === 'short' ? gitVersion : formatDocument(flags.output, fields, 2);
    return { text: text ?? sentence, fields };
  }
}
