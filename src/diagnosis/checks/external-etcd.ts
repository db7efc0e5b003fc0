import { EtcdClient, isEtcdError } from '../../etcd/client.ts';
import { explainConnection } from '../../host/connection.ts';
import { ConnectionError } from '../../host/network.ts';
import { httpEndpointsOf } from '../../model/config.ts';
import { errorFinding, isError, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { compareVersions, parseVersion, versionOf } from '../../model/version.ts';
import type { ClusterCheckContext } from './context.ts';

const OLDEST = '3.5.24';

/** A joining control plane may get the files from the cluster, after preflight. */
export async function checkExternalEtcd({ host, cluster, command }: ClusterCheckContext): Promise<Finding[]> {
  const { external } = cluster.cluster.etcd;
  if (!external || command !== 'init') return [];
  const paths = [external.caFile, external.certFile, external.keyFile];
  const [ca, cert, key] = await Promise.all(paths.map(async (path) => (path ? host.files.read(path) : undefined)));
  const missing = paths.filter((path, index) => path && [ca, cert, key][index] === undefined);
  if (missing.length > 0) {
    const cause = `etcd.external names files that do not exist: ${missing.join(', ')}.`;
    const remedies = [advice('Copy them from the etcd cluster.')];
    return [errorFinding('external-etcd-files', cause, { remedies, check: 'ExternalEtcdClientCertificates' })];
  }

  const endpoints = httpEndpointsOf(external);
  const etcd = new EtcdClient(host, { endpoints, tls: { ca, cert, key } });
  const results = await Promise.all(endpoints.map((endpoint) => askVersion(etcd.at(endpoint), endpoint)));
  const findings = results.flatMap((result) => result ?? []);
  // One reachable member is enough for the API server.
  const noneAnswers = findings.filter((finding) => !isError(finding)).length === results.length;
  return findings.map((finding) => ({ ...finding, severity: noneAnswers ? 'error' : finding.severity }));
}

/** An error for a member that is too old, and a warning for one that does not answer. */
async function askVersion(member: EtcdClient, endpoint: string): Promise<Finding | undefined> {
  try {
    const text = await member.version();
    const version = parseVersion(text);
    if (!version || compareVersions(version, versionOf(OLDEST)) >= 0) return undefined;
    const cause = `The external etcd at ${endpoint} is ${text}, and the oldest supported version is ${OLDEST}.`;
    const remedies = [advice(`Upgrade it, or accept the risk with --ignore-preflight-errors=ExternalEtcdVersion.`)];
    return errorFinding('external-etcd-version', cause, { remedies });
  } catch (error) {
    if (!isEtcdError(error)) throw error;
    if (error instanceof ConnectionError) return explainConnection(error, 'the external etcd');
    const cause = `The external etcd at ${endpoint} does not report its version: ${error.message}`;
    return warningFinding('external-etcd-version', cause);
  }
}
