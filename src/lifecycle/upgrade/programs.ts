// An upgrade moves the programs that nodeboot installed, and imports a bundle's images.
import { assumeKubeletVersion } from '../../config/kubelet-version.ts';
import { createInstallContext, type InstallInput, type InstallOptions } from '../../install/context.ts';
import { installInput, ownProgram } from '../../install/plan.ts';
import { isControlPlane } from '../../model/config.ts';
import type { Session } from '../../state/session.ts';
import type { OpenNode } from '../open-node.ts';

export interface ProgramUpgrade {
  install: InstallInput;
  /** False on a host where nodeboot has installed nothing, and is not asked to. */
  installs: boolean;
  /** Whether the kubelet is nodeboot's to replace. */
  ownsKubelet: boolean;
}

/** Call it before anything asks for the kubelet's version, which from then on is the new one. */
export async function planProgramUpgrade(
  session: Session,
  { journal, settings }: OpenNode,
  options: InstallOptions & { kubernetesVersion: string; placesPrograms: boolean },
): Promise<ProgramUpgrade> {
  const { host } = session;
  const { kubernetesVersion, placesPrograms, ...source } = options;
  const cluster = { ...settings.cluster, kubernetesVersion };
  const request = {
    ...source,
    cluster,
    proxyEnvironment: settings.proxyEnvironment,
    isWorker: !isControlPlane(settings),
  };
  const input = installInput(host, journal, { ...request, occasion: 'upgrade' });
  const installs = Object.keys(journal.data.install?.programs ?? {}).length > 0 || Object.values(source).some(Boolean);
  if (!installs || !placesPrograms) return { install: input, installs, ownsKubelet: false };

  const context = await createInstallContext(session, journal, settings.node.criSocket, input);
  const programs = await input.programs(context);
  const kubelet = programs.find(({ name }) => name === 'kubelet');
  if (kubelet) assumeKubeletVersion(host, kubelet.version);
  if (programs.length > 0)
    session.say(`Installs ${programs.map(({ name, version }) => `${name} ${version}`).join(', ')}.`);
  return { install: input, installs, ownsKubelet: (kubelet ?? (await ownProgram(context, 'kubelet'))) !== undefined };
}
