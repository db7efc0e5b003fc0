// usage: TOKEN ADDRESS... Writes a Secret through one API server after another, and reads it and an old one through
// all, until it gets SIGTERM. A server that is down or starting is no fault. One that gives a wrong answer is.
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [token, ...servers] = process.argv.slice(2);
const agent = new https.Agent({ keepAlive: true, rejectUnauthorized: false });
const tally = { writes: 0, reads: 0, faults: [] as string[], gapMs: 0 };
const written = new Map<string, string>();
let writtenAt = performance.now();

function ask(server: string, method: string, path: string, body?: object): Promise<{ status?: number; text: string }> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/apply-patch+yaml' };
  const url = `https://${server}:6443/api/v1/namespaces/default/secrets/${path}`;
  return new Promise((resolve) => {
    const request = https.request(url, { agent, method, headers, signal: AbortSignal.timeout(5000) }, (response) => {
      response.toArray().then(
        (chunks) => resolve({ status: response.statusCode, text: Buffer.concat(chunks).toString() }),
        () => resolve({ text: '' }),
      );
    });
    request.on('error', () => resolve({ text: '' })).end(body && JSON.stringify(body));
  });
}

function isUnavailable({ status, text }: { status?: number; text: string }): boolean {
  return (
    !status ||
    [401, 403, 429, 503, 504].includes(status) ||
    /etcdserver:|rpc error|context (canceled|deadline)/.test(text)
  );
}

async function read(server: string, name: string): Promise<void> {
  const answer = await ask(server, 'GET', name);
  if (isUnavailable(answer)) return;
  if (answer.status === 200 && JSON.parse(answer.text).data.word === written.get(name)) tally.reads++;
  else tally.faults.push(`${server} for ${name}: ${answer.text.slice(0, 300)}`);
}

process.on('SIGTERM', () => {
  console.log(
    JSON.stringify({
      ...tally,
      faults: tally.faults.slice(0, 5),
      gapMs: Math.max(tally.gapMs, performance.now() - writtenAt),
    }),
  );
  process.exit(0);
});
console.log('writing');

for (let round = 0; ; round++, await sleep(200)) {
  // The first 20 are never written again.
  const name = `word-${round < 20 ? round : 20 + (round % 10)}`;
  const [server, word] = [servers[round % servers.length]!, btoa(`word ${round}`)];
  const answer = await ask(server, 'PATCH', `${name}?fieldManager=test`, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name },
    data: { word },
  });
  written.delete(name);
  if (answer.status === 200 || answer.status === 201) {
    written.set(name, word);
    Object.assign(tally, { writes: tally.writes + 1, gapMs: Math.max(tally.gapMs, performance.now() - writtenAt) });
    writtenAt = performance.now();
  } else if (!isUnavailable(answer)) tally.faults.push(`${server} on writing ${name}: ${answer.text.slice(0, 300)}`);
  const names = [name, `word-${round % 20}`].filter((one) => written.has(one));
  await Promise.all(names.flatMap((one) => servers.map((each) => read(each, one))));
}
