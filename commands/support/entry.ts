import { main } from './main.ts';

// A closed pipe or a lost terminal must not end a run half way.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

// Requests that a failure left open would keep the process alive.
void main(process.argv.slice(2)).then((status) => process.stdout.write('', () => process.exit(status)));
