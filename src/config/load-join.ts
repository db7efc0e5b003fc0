import { resolve } from 'node:path';
import type { Host } from '../host/host.ts';
import { familyOf, splitHostPort } from '../model/addresses.ts';
import type { JoinConfiguration, Loaded } from '../model/config.ts';
import { DEFAULT_CERTIFICATES_DIR } from '../model/paths.ts';
import { checkDiscovery, checkHostName, checkJoin, checkLoopback } from './checks/node.ts';
import { completeEndpoint, completeNode } from './defaults.ts';
import { overrideJoin } from './flag-fields.ts';
import { withFlags, type FlagValues } from './flags.ts';
import { installedKubeletVersion } from './kubelet-version.ts';
import { openConfiguration } from './open.ts';
import { CLUSTER_WIDE_KINDS } from './schema/kinds.ts';
import type { JoinDocument } from './schema/node.ts';
import { withSecretFiles } from './secret-files.ts';

export const DEFAULT_CA_CERT_PATH = `${DEFAULT_CERTIFICATES_DIR}/ca.crt`;

function completeDiscovery(host: Host, given: JoinDocument['discovery'] = {}): JoinConfiguration['discovery'] {
  const { token, apiServerEndpoint, caCertHashes = [], unsafeSkipCAVerification = false } = given.bootstrapToken ?? {};
  const path = given.file?.kubeConfigPath;
  const tlsBootstrapToken = given.tlsBootstrapToken ?? token;
  if (path) {
    const kubeConfigPath = path.startsWith('https://') ? path : resolve(host.machine.workingDirectory, path);
    return { file: { kubeConfigPath }, tlsBootstrapToken };
  }
  if (!token || !apiServerEndpoint) return { tlsBootstrapToken };
  const pins = caCertHashes.map((hash) => hash.toLowerCase());
  return {
    bootstrapToken: { token, apiServerEndpoint, caCertHashes: pins, unsafeSkipCAVerification },
    tlsBootstrapToken,
  };
}

/** With `discoveryOptional`, for a phase that does not look for the cluster, `discovery` may come back empty. */
export async function loadJoin(
  host: Host,
  typed: FlagValues,
  endpointArgument?: string,
  { discoveryOptional = false } = {},
): Promise<Loaded & { join: JoinConfiguration }> {
  const flags = await withSecretFiles(host, typed);
  const documents = await openConfiguration(host, flags['config'], ['JoinConfiguration']);
  for (const { kind, tree, report } of documents.all(CLUSTER_WIDE_KINDS)) {
    const text = `join does not read ${kind}: a node uses the one stored in the cluster.`;
    const fix = kind === 'KubeletConfiguration' ? 'For this node alone, use a kubeletconfiguration patch.' : undefined;
    report.warn('config-no-effect', tree.where, text, fix);
  }
  const document = documents.open('JoinConfiguration');
  withFlags(host, document, flags, (set) => overrideJoin(set, endpointArgument));
  const given = document.contents();
  const server = given.discovery?.bootstrapToken?.apiServerEndpoint;
  if (!discoveryOptional || server) checkDiscovery(document);
  // The kubelet is slow to tell its version, which only its arguments need.
  checkJoin(
    document,
    document.has('nodeRegistration.kubeletExtraArgs') ? await installedKubeletVersion(host) : undefined,
  );
  checkHostName(host, document);

  const family = familyOf(splitHostPort(server ?? '').host);
  const controlPlane = given.controlPlane && {
    localAPIEndpoint: await completeEndpoint(host, given.controlPlane.localAPIEndpoint, family),
    certificateKey: given.controlPlane.certificateKey,
  };
  if (controlPlane)
    checkLoopback(document, 'controlPlane.localAPIEndpoint', controlPlane.localAPIEndpoint.advertiseAddress);

  return {
    ...document.loaded(),
    join: {
      ...(await completeNode(host, given, { controlPlane: controlPlane !== undefined })),
      caCertPath: given.caCertPath ?? DEFAULT_CA_CERT_PATH,
      discovery: completeDiscovery(host, given.discovery),
      controlPlane,
    },
  };
}
