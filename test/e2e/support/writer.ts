// Runs on a control plane. Creates one ConfigMap after another through the cluster's endpoint, and prints the name and
// the revision of each that the API acknowledged.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConfigMap } from 'kubernetes-types/core/v1.d.ts';
import { parse } from 'yaml';

const [namespace, lifetimeMs] = process.argv.slice(2);
const { clusters, users } = parse(readFileSync('/etc/kubernetes/admin.conf', 'utf8'));
const url = `${clusters[0].cluster.server}/api/v1/namespaces/${namespace}/configmaps`;
const agent = new Agent({
  // A new connection each time, so that the load balancer spreads the writes over the API servers.
  keepAlive: false,
  ca: atob(clusters[0].cluster['certificate-authority-data']),
  cert: atob(users[0].user['client-certificate-data']),
  key: atob(users[0].user['client-key-data']),
});

async function create(name: string): Promise<void> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const headers = { 'content-type': 'application/json' };
    request(url, { method: 'POST', agent, headers, signal: AbortSignal.timeout(5000) }, resolve)
      .on('error', reject)
      .end(JSON.stringify({ metadata: { name } }));
  });
  const body = await json(response);
  if (response.statusCode !== 201) throw new Error(JSON.stringify(body));
  console.log(name, (body as ConfigMap).metadata?.resourceVersion);
}

for (let count = 1; performance.now() < Number(lifetimeMs); count++) {
  await create(`write-${count}`).catch((error: unknown) => console.error(`write-${count}: ${String(error)}`));
  await sleep(100);
}
