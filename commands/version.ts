import { Flags } from '@oclif/core';
import { defaultVersion } from '../src/config/kubernetes-version.ts';
import { BUILD_DATE } from '../src/model/build-date.ts';
import { timestamp } from '../src/model/duration.ts';
import { NEWEST_MINOR, OLDEST_MINOR } from '../src/model/releases.ts';
import { versionOf } from '../src/model/version.ts';
import { formatDocument } from '../src/output/format.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { IS_KUBEADM, kubeadmVersionLine } from './support/called-as.ts';
import { BaseCommand } from './support/command.ts';

export default class Version extends BaseCommand {
  static override summary = "Print nodeboot's version, and the versions of Kubernetes that it supports.";
  static override description = 'Called as `kubeadm`, it prints the version of Kubernetes that `init` would install.';
  static override flags = {
    output: Flags.string({
      char: 'o',
      options: ['short', 'json', 'yaml'],
      summary: "The output format. json and yaml have kubeadm's fields.",
    }),
  };

  protected async execute({ host }: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Version);
    const kubernetes = { oldest: `v1.${OLDEST_MINOR}`, newest: `v1.${NEWEST_MINOR}` };
    const gitVersion = IS_KUBEADM ? await defaultVersion(host) : `v${this.config.version}`;
    const { major, minor } = versionOf(gitVersion);
    const platform = `linux/${host.machine.architecture}`;
    // Scripts expect all of kubeadm's fields. Those about a Go build stay empty.
    const clientVersion = {
      major: `${major}`,
      minor: `${minor}`,
      gitVersion,
      gitCommit: '',
      gitTreeState: '',
      buildDate: timestamp(BUILD_DATE),
      goVersion: '',
      compiler: '',
      platform,
    };
    const fields = IS_KUBEADM ? { clientVersion } : { clientVersion, kubernetes };
    const sentence = IS_KUBEADM
      ? kubeadmVersionLine(clientVersion)
      : `nodeboot ${gitVersion} on ${platform}, for Kubernetes ${kubernetes.oldest} to ${kubernetes.newest}`;
    const text = flags.output === 'short' ? gitVersion : formatDocument(flags.output, fields, 2);
    return { text: text ?? sentence, fields };
  }
}
