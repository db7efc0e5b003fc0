import { Flags } from '@oclif/core';
import { loadCluster } from '../../../src/config/load-init.ts';
import { toYaml } from '../../../src/model/yaml.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { imagesFor } from '../../../templates/images.ts';
import { BaseCommand } from '../../support/command.ts';
import { imageFlags } from '../../support/config-flags.ts';

export default class ImagesList extends BaseCommand {
  static override summary = 'List the images that a control plane needs.';
  static override flags = {
    ...imageFlags,
    output: Flags.option({ options: ['text', 'json', 'yaml'] as const })({
      char: 'o',
      default: 'text',
      summary: "Print them in one of kubeadm's forms.",
    }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ImagesList);
    const { cluster, findings } = await loadCluster(session.host, flags);
    for (const finding of findings) session.report(finding);
    const images = imagesFor(cluster);
    const document = { kind: 'Images', apiVersion: 'output.kubeadm.k8s.io/v1alpha3', images };
    const forms = { text: images.join('\n'), json: JSON.stringify(document, null, 4), yaml: toYaml(document) };
    return { text: forms[flags.output], fields: { images } };
  }
}
