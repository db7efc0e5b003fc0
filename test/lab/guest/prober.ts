// usage: URL... Asks each ten times a second, on a new connection, until it gets SIGTERM. Then prints the longest time,
// in ms, for which each gave no answer.
import http from 'node:http';
import https from 'node:https';

const startedAt = performance.now();
const probes = process.argv.slice(2).map((url) => ({ url, answeredAt: startedAt, gapMs: 0, gapEndedAt: '' }));

function note(probe: (typeof probes)[number]): void {
  const now = performance.now();
  if (now - probe.answeredAt > probe.gapMs)
    Object.assign(probe, { gapMs: now - probe.answeredAt, gapEndedAt: new Date().toISOString() });
  probe.answeredAt = now;
}

setInterval(() => {
  for (const probe of probes) {
    const options = { agent: false, rejectUnauthorized: false, signal: AbortSignal.timeout(5000) };
    const request = (probe.url.startsWith('https') ? https : http).get(probe.url, options, (response) => {
      if (response.resume().statusCode === 200) note(probe);
    });
    request.on('error', () => {});
  }
}, 100);

process.on('SIGTERM', () => {
  probes.forEach(note);
  console.log(JSON.stringify(probes));
  process.exit(0);
});
console.log('probing');
