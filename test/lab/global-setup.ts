import { writeFileSync } from 'node:fs';
import { buildIfStale } from './build.ts';

const TIMER_SLACK_NS = 2_000_000;

export default async function setUp(): Promise<void> {
  // The hosts inherit this. Go programs wake far less often with it, which halves an idle cluster's CPU time.
  writeFileSync('/proc/self/timerslack_ns', String(TIMER_SLACK_NS));
  await buildIfStale();
}
