import { gunzipSync } from 'node:zlib';
import type { Host } from '../../host/host.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { CheckContext } from './context.ts';

const REQUIRED_OPTIONS = ['NAMESPACES', 'NET_NS', 'PID_NS', 'IPC_NS', 'UTS_NS', 'CGROUPS', 'INET'];
const USUAL_OPTIONS = ['SECCOMP_FILTER', 'CFS_BANDWIDTH', 'OVERLAY_FS', 'VETH', 'NF_CONNTRACK', 'NF_NAT'];

export async function checkKernel({ host }: CheckContext): Promise<Finding[]> {
  const release = (await host.files.tryRead('/proc/sys/kernel/osrelease'))?.trim() ?? '';
  const [major = NaN, minor = NaN] = release.split('.').map((part) => parseInt(part, 10));
  const findings: Finding[] = [];
  // Enterprise Linux 8 carries what Kubernetes needs in a kernel that calls itself 4.18.
  if ((major < 5 || (major === 5 && minor < 4)) && !release.includes('.el8')) {
    const cause = `The kernel, ${release}, is older than 5.4, the oldest that Kubernetes supports.`;
    findings.push(warningFinding('kernel-old', cause, { remedies: [advice('Boot a newer kernel.')] }));
  }
  const config = await kernelConfig(host, release);
  if (config === undefined) return findings;
  const lacking = (options: string[]): string[] =>
    options.map((option) => `CONFIG_${option}`).filter((option) => !new RegExp(`^${option}=[ym]`, 'm').test(config));
  const required = lacking(REQUIRED_OPTIONS);
  const all = [...required, ...lacking(USUAL_OPTIONS)];
  if (all.length > 0) {
    const cause = `The kernel was built without ${all.join(', ')}.`;
    const details = { remedies: [advice('Use a kernel with these options.')] };
    findings.push((required.length > 0 ? errorFinding : warningFinding)('kernel-option-missing', cause, details));
  }
  return findings;
}

async function kernelConfig({ files }: Host, release: string): Promise<string | undefined> {
  const packed = await files.readBytes('/proc/config.gz').catch(() => undefined);
  if (packed) return gunzipSync(packed).toString();
  return (await files.tryRead(`/boot/config-${release}`)) || undefined;
}

/** Docker Desktop leaves such a line under WSL. */
export async function checkMountTable({ host }: CheckContext): Promise<Finding[]> {
  const lines = (await host.files.tryRead('/proc/mounts'))?.split('\n') ?? [];
  const odd = lines.filter((line) => line.trim().split(/\s+/).length > 6);
  if (odd.length === 0) return [];
  const cause = 'A line of /proc/mounts has an unescaped space, which makes the kubelet exit.';
  return [
    errorFinding('mount-table-malformed', cause, {
      evidence: [{ source: '/proc/mounts', lines: odd }],
      remedies: [advice("Unmount it. Under WSL, switch off Docker Desktop's integration for this distribution.")],
    }),
  ];
}
