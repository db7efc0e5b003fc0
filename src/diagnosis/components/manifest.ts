import type { Pod } from 'kubernetes-types/core/v1';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import { readManifest } from '../../kube/manifest.ts';
import { joinHostPort } from '../../model/addresses.ts';
import { caught } from '../../model/failure.ts';
import { dig } from '../../model/json.ts';
import { manifestPath, type StaticPodName } from '../../model/paths.ts';

/** Marks the temporary manifest that is in place while the old pod terminates. */
export const INTERIM_ANNOTATION = 'nodeboot/interim';

export interface Manifest {
  path: string;
  modifiedMs: number;
  isInterim?: boolean;
  /** The kubelet's startup or liveness probe. */
  probeUrl?: string;
}

export interface ProbeAnswer {
  url: string;
  ok: boolean;
  /** Absent if there was no response. */
  status?: number;
  detail: string;
}

const PROBE_TIMEOUT_MS = 2000;

/** Returns `known` unless the file has changed. */
export async function readPodManifest(
  host: Host,
  name: StaticPodName,
  known?: Manifest,
): Promise<Manifest | undefined> {
  const path = manifestPath(name);
  const modifiedMs = (await host.files.stat(path))?.modifiedMs;
  if (modifiedMs === undefined) return undefined;
  if (modifiedMs === known?.modifiedMs) return known;
  const pod = await readManifest(host.files, name).catch(() => undefined);
  const isInterim = dig(pod, 'metadata', 'annotations', INTERIM_ANNOTATION) !== undefined;
  return { path, modifiedMs, isInterim, probeUrl: probeUrlOf(pod) };
}

function probeUrlOf(pod: Pod | undefined): string | undefined {
  // A manual edit can leave anything here. The kubelet's own error then becomes the finding.
  try {
    const container = pod?.spec?.containers[0];
    const get = (container?.startupProbe ?? container?.livenessProbe)?.httpGet;
    const port = container?.ports?.find(({ name }) => name === get?.port)?.containerPort ?? Number(get?.port);
    if (!get?.host || !port || get.httpHeaders) return undefined;
    return new URL(`${get.scheme ?? 'http'}://${joinHostPort(get.host, port)}${get.path ?? '/'}`).href;
  } catch {
    return undefined;
  }
}

/** Probes as the kubelet does: no credentials, no proxy and no certificate verification. */
export async function askProbe(host: Host, url: string): Promise<ProbeAnswer> {
  const request = { url, tls: { insecure: true }, direct: true, timeoutMs: PROBE_TIMEOUT_MS };
  const response = await host.network.request(request).catch(caught(ConnectionError));
  if (response instanceof ConnectionError) return { url, ok: false, detail: response.message };
  const { status, body } = response;
  const checks = failingChecks(body).map((line) => line.slice(3).replace(/ failed.*/, ''));
  const detail = `HTTP ${status}${checks.length > 0 ? `, failing ${checks.slice(0, 3).join(', ')}` : ''}`;
  return { url, ok: status >= 200 && status < 400, status, detail };
}

/** The lines of a /livez or /readyz response that report a failure. */
export function failingChecks(body: string): string[] {
  return body.split('\n').filter((line) => line.startsWith('[-]'));
}
