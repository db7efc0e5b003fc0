import type { HttpRequest, HttpResponse } from '../../../src/host/network.ts';
import { isObject } from '../../../src/model/json.ts';

function merged(base, patch) {
  if (!isObject(patch)) return patch;
  const result = { ...(isObject(base) ? base : {}) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

/** An API server that stores objects by their path, and knows nothing of what they mean. */
export function fakeApi(now: () => number = Date.now) {
  const objects = new Map();
  const writes: string[] = [];
  const reply = (status: number, body: unknown): HttpResponse => ({
    status,
    headers: { date: new Date(now()).toUTCString() },
    body: JSON.stringify(body),
  });
  const refusal = (status: number, message: string) => reply(status, { apiVersion: 'v1', kind: 'Status', message });

  async function request({ url, method = 'GET', body }: HttpRequest): Promise<HttpResponse> {
    const { pathname, searchParams } = new URL(url);
    const sent = body && JSON.parse(body);
    if (method === 'GET' && searchParams.has('limit')) {
      const items = [...objects].filter(([path]) => path.startsWith(`${pathname}/`)).map(([, object]) => object);
      return reply(200, { items });
    }
    const path = method === 'POST' ? `${pathname}/${encodeURIComponent(sent.metadata.name)}` : pathname;
    if (method === 'POST' && objects.has(path)) return refusal(409, 'already exists');
    if (method !== 'POST' && !objects.has(path)) return refusal(404, 'not found');
    if (searchParams.has('dryRun')) return reply(200, sent);
    if (method !== 'GET') writes.push(`${method} ${path}`);

    const born = { metadata: { uid: `uid-${writes.length}`, creationTimestamp: new Date(now()).toISOString() } };
    if (method === 'POST') objects.set(path, merged(sent, born));
    if (method === 'PUT') objects.set(path, sent);
    if (method === 'PATCH') objects.set(path, merged(objects.get(path), sent));
    if (method === 'DELETE') objects.delete(path);
    return reply(200, objects.get(path) ?? {});
  }
  return { objects, writes, request, reply, refusal };
}
