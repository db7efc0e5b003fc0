// Stands in for the release sites and registries, on a lab's gateway. /srv/site/HOST/PATH is served at
// https://HOST/PATH, and on port 8080 as a mirror has it. /v2/ goes to the real registry on port 5000.
import { createReadStream, existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { join } from 'node:path';

const ROOT = '/srv/site';
const ASSETS = 'release-assets.githubusercontent.com';

function sendFile(path: string, request: http.IncomingMessage, response: http.ServerResponse): void {
  if (!existsSync(path)) return void response.writeHead(404).end();
  const { size } = statSync(path);
  const start = Number(/^bytes=(\d+)-$/.exec(request.headers.range ?? '')?.[1] ?? 0);
  response.writeHead(start > 0 ? 206 : 200, { 'content-length': size - start });
  // A test asks for one download to stall half way, with a file beside the one that is served.
  const stalls = existsSync(`${path}.stall`);
  rmSync(`${path}.stall`, { force: true });
  createReadStream(path, { start, end: stalls ? size >> 1 : Infinity }).pipe(response, { end: !stalls });
}

function serve(request: http.IncomingMessage, response: http.ServerResponse, isMirror: boolean): void {
  const { url = '', method, headers } = request;
  console.log(`${method} ${headers.host}${url} ${headers.range ?? ''}`);
  if (url.startsWith('/v2/')) {
    const options = { host: '10.77.0.1', port: 5000, path: url, method, headers };
    request.pipe(
      http.request(options, (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers))),
    );
  } else if (headers.host === 'github.com')
    response.writeHead(302, { location: `https://${ASSETS}/github.com${url}` }).end();
  else sendFile(join(ROOT, isMirror || headers.host === ASSETS ? '' : (headers.host ?? ''), url), request, response);
}

const tls = { key: readFileSync('/etc/site/key.pem'), cert: readFileSync('/etc/site/cert.pem') };
http.createServer((request, response) => serve(request, response, true)).listen(8080);
https.createServer(tls, (request, response) => serve(request, response, false)).listen(443);
