import { firstRound } from './reported/first-round.ts';
import { reportSuite } from './reported/report.ts';
import { secondRound } from './reported/second-round.ts';
import { thirdRound } from './reported/third-round.ts';

reportSuite([...firstRound, ...secondRound, ...thirdRound]);
