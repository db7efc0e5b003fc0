import { BUNDLE, CODE_CACHE, loadBundle, readProgramFile } from './bundle.ts';

const { main } = loadBundle(__dirname, readProgramFile(BUNDLE), readProgramFile(CODE_CACHE)).exports;
// Requests that a failure left open would keep the process alive.
void main(process.argv.slice(2)).then((status) => process.exit(status));
