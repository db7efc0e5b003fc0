import { describe } from 'vitest';
import { commonFaults } from './faults/common.ts';
import { rarerFaults } from './faults/rarer.ts';
import { faultSuite } from './faults/suite.ts';

describe('common faults', () => faultSuite(commonFaults));
describe('rarer faults, past preflight', () => faultSuite(rarerFaults));
