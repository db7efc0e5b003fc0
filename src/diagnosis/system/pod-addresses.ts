// The host-local plugin keeps a file for each pod address, which starts with the id of its sandbox.
import type { Host } from '../../host/host.ts';
import { familyOf } from '../../model/addresses.ts';
import { advice, command } from '../../model/remedy.ts';
import type { RootCause } from './root-cause.ts';

const NETWORKS_DIR = '/var/lib/cni/networks';
/** libcni keeps each sandbox's result here, until the sandbox is removed. */
const RESULTS_DIR = '/var/lib/cni/results';
const MAX_ADDRESSES = 4096;

export async function leakedAddresses({ files }: Host): Promise<RootCause | undefined> {
  const list = (directory: string): Promise<string[]> => files.list(directory).catch(() => []);
  const results = (await list(RESULTS_DIR)).join();
  for (const network of await list(NETWORKS_DIR)) {
    const directory = `${NETWORKS_DIR}/${network}`;
    const addresses = (await list(directory)).filter(familyOf).slice(0, MAX_ADDRESSES);
    const owners = await Promise.all(addresses.map((address) => files.tryRead(`${directory}/${address}`)));
    const leaked = addresses.filter((_address, index) => !results.includes(owners[index]?.split(/\s/)[0] || '\0'));
    // A few more addresses would not help a range that is really full.
    if (leaked.length <= addresses.length / 10) continue;
    return {
      cause: `${leaked.length} of the ${addresses.length} addresses in ${directory} are still reserved for pods that are gone.`,
      evidence: [{ source: directory, lines: [leaked.slice(0, 5).join(' ')] }],
      remedies: [
        command('Drain the node, stop the kubelet, and remove all reservations:', 'rm', '-r', directory),
        advice("Then reboot, since DaemonSets' pods still use their addresses."),
      ],
    };
  }
  return undefined;
}
