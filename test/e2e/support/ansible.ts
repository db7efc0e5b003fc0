import { inits, layer } from '../../lab/disks.ts';

/** With systemd too, since this layer's /etc/passwd hides that of the init's. */
export function ansibleLayer(): Promise<string> {
  return layer('ansible', `ansible-core openssh-client openssh-server sudo ${inits.systemd.packages}`);
}
