import type { Host } from '../host/host.ts';
import { isNewerThanKnown, NEWEST_MINOR, NEWEST_TESTED, OLDEST_MINOR, RELEASES } from '../model/releases.ts';
import { minorOf, parseVersion } from '../model/version.ts';
import type { Document } from './document.ts';
import { installedKubeletVersion } from './kubelet-version.ts';
import { find, textOf, type Path } from './reader/tree.ts';
import { quote } from './report.ts';

/** kubeadm looks these up on the network. */
const LABEL = /^(?:stable|latest)(?:-1(?:\.(\d+))?)?$/;
const SUPPORTED = `nodeboot supports Kubernetes 1.${OLDEST_MINOR} and later 1.x releases`;

export function withV(version: string): string {
  return version.replace(/^v?/, 'v');
}

export function isSupported(text: string): boolean {
  const version = parseVersion(text);
  return version?.major === 1 && version.minor >= OLDEST_MINOR;
}

/** The version in a field. Undefined for none, for a label, and for one that has been reported. */
export function checkVersion(document: Document, path: Path): string | undefined {
  const given = textOf(find(document.tree, path));
  if (given === undefined || LABEL.test(given)) return undefined;
  if (isSupported(given)) return withV(given);
  if (parseVersion(given)) {
    document.error(path, `is ${given}, but ${SUPPORTED}.`, undefined, 'config-unsupported');
  } else if (/^ci(-cross)?\//.test(given)) {
    document.error(path, 'names a CI build, which is not supported.', 'Give a release.', 'config-unsupported');
  } else {
    const fix = "Leave it out to use the installed kubelet's version.";
    document.error(path, `must be a full version such as ${NEWEST_TESTED}, not ${quote(given)}.`, fix);
  }
  return undefined;
}

/** nodeboot is not released with each minor version, so it must work with one that came after it. */
export function warnIfNewer(cluster: Document, version: string | undefined): void {
  if (!version || !isNewerThanKnown(version)) return;
  const text = `is ${version}, which is newer than this nodeboot knows. It gets the flags, etcd, CoreDNS and pause image of 1.${NEWEST_MINOR}.`;
  cluster.warn('kubernetes-newer-than-known', 'kubernetesVersion', text, 'Use a newer nodeboot, if there is one.');
}

/** What `init` installs if it is given no version. */
export async function defaultVersion(host: Host): Promise<string> {
  return (await installedKubeletVersion(host)) ?? NEWEST_TESTED;
}

/** Without the network: the version given, or else `preferred`, the installed kubelet's, or the newest that is tested. */
export async function resolveVersion(
  host: Host,
  document: Document<'ClusterConfiguration'>,
  preferred?: string,
): Promise<string> {
  const path = 'kubernetesVersion';
  const given = document.contents().kubernetesVersion;
  const label = LABEL.exec(given ?? 'stable');
  if (!label) return checkVersion(document, path) ?? NEWEST_TESTED;

  const minor = label[1] === undefined ? undefined : Number(label[1]);
  const installed = preferred ?? (await installedKubeletVersion(host));
  const version = [installed, ...RELEASES.map(({ tested }) => tested).toReversed()].find(
    (candidate) => candidate !== undefined && (minor === undefined || minorOf(candidate) === minor),
  );
  if (version === undefined) {
    document.error(path, `is ${given}, but nodeboot does not look labels up on the network.`, 'Give a full version.');
  } else if (!isSupported(version)) {
    const text = `defaults to the installed kubelet's version, ${version}, but ${SUPPORTED}.`;
    document.error(path, text, 'Install a kubelet of a supported version.', 'config-unsupported');
  } else {
    const text = `is the label ${given}, which nodeboot resolves to ${version} without using the network.`;
    if (given) document.warn('config-slip', path, text, 'Give a full version, or leave it out.');
    return version;
  }
  return NEWEST_TESTED;
}
