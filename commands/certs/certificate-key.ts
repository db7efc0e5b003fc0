import { generateCertificateKey } from '../../src/kube/sealing.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

export default class CertificateKey extends BaseCommand {
  static override summary = 'Print a new random key for init --upload-certs --certificate-key.';

  protected async execute(): Promise<CommandResult> {
    const certificateKey = generateCertificateKey();
    return { text: certificateKey, fields: { certificateKey } };
  }
}
