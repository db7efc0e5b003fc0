import type { Host } from '../host/host.ts';
import { ConnectionError } from '../host/network.ts';
import { splitHostPort } from '../model/addresses.ts';
import type { CriClient } from './client.ts';
import { findRuntimeProcess } from './process.ts';
import type { PullFailure } from './pull-failure.ts';
import type { RuntimeSettings } from './types.ts';

const HEAD_START_MS = 1000;
const CONNECT_TIMEOUT_MS = 8000;

/**
 * A runtime spends half a minute or more on a registry that drops packets. If it uses no mirror and no proxy, a
 * direct connection shows the problem sooner. Settles only if that connection fails.
 */
export function probeRegistry(
  host: Host,
  cri: CriClient,
  settings: RuntimeSettings,
  registry: string,
  stillPulling: () => boolean,
): Promise<Omit<PullFailure, 'image'>> {
  const probe = async (): Promise<void> => {
    if (!settings.registryDirs || registry === 'docker.io') return;
    await host.clock.sleep(HEAD_START_MS);
    if (!stillPulling()) return;
    const environment = (await findRuntimeProcess(host, cri.socket))?.environment;
    if (!environment || Object.keys(environment).some((name) => /^https?_proxy$/i.test(name))) return;
    const { host: name, port = 443 } = splitHostPort(registry);
    const configured = await Promise.all(settings.registryDirs.map((directory) => host.files.list(directory)));
    if (configured.flat().some((folder) => folder === '_default' || folder.startsWith(name))) return;
    await host.network.connect({ host: name, port }, CONNECT_TIMEOUT_MS);
  };
  return new Promise((resolve) => {
    probe().catch((error: unknown) => {
      if (!(error instanceof ConnectionError)) return;
      const step = error.stage === 'dns' ? `lookup ${registry}` : 'connect';
      resolve({ source: `a connection to ${error.target}`, details: `${step}: ${error.code}` });
    });
  });
}
