import { runInstall } from '../phases/install/workflow.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { PROGRAM } from './support/called-as.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags } from './support/config-flags.ts';
import { dryRunFlag, initSystemFlag, timingsFlag } from './support/flags.ts';
import { sourceFlags, sourceOf } from './support/install-flags.ts';

export default class Install extends BaseCommand {
  static override summary = 'Install containerd, runc, the CNI plugins, the kubelet and kubectl.';
  static override description =
    "Downloads them from their makers' releases and verifies them, or takes them from a bundle. It configures and starts containerd. What the host already has is used, and not replaced.";
  static override examples = [
    'nodeboot install --kubernetes-version v1.34.3',
    'nodeboot install --bundle kubernetes.tar',
  ];
  static override flags = {
    config: initConfigFlags.config,
    'cri-socket': initConfigFlags['cri-socket'],
    'image-repository': initConfigFlags['image-repository'],
    'kubernetes-version': initConfigFlags['kubernetes-version'],
    ...sourceFlags,
    ...dryRunFlag,
    ...initSystemFlag,
    ...timingsFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Install);
    const installed = Object.entries(await runInstall(session, flags, await sourceOf(session, flags)));
    const programs = Object.fromEntries(
      installed.map(([name, { version, files }]) => [name, { version, files: Object.keys(files) }]),
    );
    return {
      text: `\nThis host has the programs for \`${PROGRAM} init\` or \`${PROGRAM} join\`.`,
      fields: { programs },
    };
  }
}
