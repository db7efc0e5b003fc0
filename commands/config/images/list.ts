import { loadCluster } from '../../../src/config/load-init.ts';
import { formatDocument } from '../../../src/output/format.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { imagesFor } from '../../../templates/images.ts';
import { BaseCommand } from '../../support/command.ts';
import { imageFlags } from '../../support/config-flags.ts';
import { outputFlag } from '../../support/output-flag.ts';

export default class ImagesList extends BaseCommand {
  static override summary = 'List the images that a control plane needs.';
  static override flags = { ...imageFlags, ...outputFlag };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ImagesList);
    const { cluster, findings } = await loadCluster(session.host, flags);
    findings.forEach(session.report);
    const images = imagesFor(cluster);
    const document = { kind: 'Images', apiVersion: 'output.kubeadm.k8s.io/v1alpha3', images };
    return { text: formatDocument(flags.output, document) ?? images.join('\n'), fields: { images } };
  }
}
