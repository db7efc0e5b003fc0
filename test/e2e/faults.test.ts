// A kubelet and a static pod that exit. faults.full.test.ts has all the faults.
import { commonFaults } from './faults/common.ts';
import { faultSuite } from './faults/suite.ts';

faultSuite(commonFaults.filter(({ name }) => ['kubelet-bad-flag', 'apiserver-missing-file'].includes(name)));
