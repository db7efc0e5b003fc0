import { detectCriSocket } from '../../../src/config/defaults.ts';
import { loadCluster } from '../../../src/config/load-init.ts';
import { CriClient } from '../../../src/cri/client.ts';
import { pullImages } from '../../../src/cri/pull.ts';
import type { CommandResult, Session } from '../../../src/state/session.ts';
import { imagesFor } from '../../../templates/images.ts';
import { BaseCommand } from '../../support/command.ts';
import { imageFlags, initConfigFlags } from '../../support/config-flags.ts';
import { dryRunFlag } from '../../support/flags.ts';

export default class ImagesPull extends BaseCommand {
  static override summary = 'Pull the images that a control plane needs.';
  static override flags = { ...imageFlags, 'cri-socket': initConfigFlags['cri-socket'], ...dryRunFlag };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ImagesPull);
    const { host } = session;
    const { cluster, criSocket, imagePullSerial, findings } = await loadCluster(host, flags);
    findings.forEach(session.report);
    const images = imagesFor(cluster);
    const cri = new CriClient(host, criSocket ?? (await detectCriSocket(host)));
    const changed = await pullImages(session, cri, images, { policy: 'Always', serial: imagePullSerial });
    return { changed, text: images.map((image) => `[config/images] Pulled ${image}`).join('\n'), fields: { images } };
  }
}
