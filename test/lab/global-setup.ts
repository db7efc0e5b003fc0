import { buildIfStale } from './build.ts';

export default buildIfStale;
