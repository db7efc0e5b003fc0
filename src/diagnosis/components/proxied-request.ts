// Go does not say that an error such as "Forbidden" came from a proxy. The process's environment does.
import type { Host } from '../../host/host.ts';
import { environmentOf, listProcesses } from '../../host/process-table.ts';
import type { Finding } from '../../model/finding.ts';
import { noProxyEntries, proxyFor, targetOf } from '../../model/proxy.ts';
import { advice, type Remedy } from '../../model/remedy.ts';
import { addRootCause } from '../system/root-cause.ts';
import type { ComponentName } from './context.ts';

const FAILED_REQUEST = /\b(?:Get|Post|Put|Patch) \\?"(https:\/\/[^\s"\\]+)/;

/** Adds the proxy that the component's failed request went through, if there is one. */
export async function withProxy({ files }: Host, component: ComponentName, finding: Finding): Promise<Finding> {
  const url = FAILED_REQUEST.exec(finding.cause)?.[1];
  if (!url || !URL.canParse(url)) return finding;
  const { pid } = (await listProcesses(files)).find(({ name }) => name === component.slice(0, 15)) ?? {};
  const environment = pid === undefined ? undefined : await environmentOf(files, pid);
  const proxy = environment && proxyFor(environment, url);
  if (!environment || !proxy) return finding;

  const { host } = targetOf(new URL(url));
  const variables = { NO_PROXY: [...noProxyEntries(environment), host].join() };
  const fix: Remedy =
    component === 'kubelet'
      ? { kind: 'set-service-environment', service: component, variables }
      : advice(`Add ${host} to NO_PROXY in its manifest.`);
  return addRootCause(finding, {
    cause: `It sends that request to the proxy ${proxy.host}, since its environment has HTTPS_PROXY, and its NO_PROXY lacks ${host}.`,
    evidence: [{ source: `/proc/${pid}/environ`, lines: [`HTTPS_PROXY=${proxy.origin}`] }],
    remedies: [fix],
  });
}
