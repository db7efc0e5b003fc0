import { loadCluster } from '../../../src/config/load-init.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { imagesFor } from '../../../templates/images.ts';
import { BaseCommand } from '../../support/command.ts';
import { imageFlags } from '../../support/config-flags.ts';
import { outputFlags, printerOf } from '../../support/output-flag.ts';

export default class ImagesList extends BaseCommand {
  static override summary = 'List the images that a control plane needs.';
  static override flags = { ...imageFlags, ...outputFlags };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ImagesList);
    const print = await printerOf(session.host, flags);
    const { cluster, findings } = await loadCluster(session.host, flags);
    findings.forEach(session.report);
    const images = imagesFor(cluster);
    const document = { kind: 'Images', apiVersion: 'output.kubeadm.k8s.io/v1alpha3', images };
    return { isExact: !!print, text: print?.(document) ?? images.join('\n'), fields: { images } };
  }
}
