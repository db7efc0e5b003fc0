import { addressInKeepalivedConfig, KEEPALIVED_CONFIG } from '../../templates/keepalived.ts';
import type { Files } from '../host/files.ts';

/** The address that keepalived is set up to hold on this host. It needs neither the journal nor the cluster. */
export async function configuredAddress(files: Files): Promise<string | undefined> {
  return addressInKeepalivedConfig((await files.tryRead(KEEPALIVED_CONFIG)) ?? '');
}
