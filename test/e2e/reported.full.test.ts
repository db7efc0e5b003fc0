import { firstRound } from './reported/first-round.ts';
import { reportSuite } from './reported/report.ts';

reportSuite(firstRound);
