import type { FindingDefinitions } from './definition.ts';

export const etcdFindings = {} satisfies FindingDefinitions;
