import type { FindingDefinitions } from './definition.ts';

export const clusterFindings = {} satisfies FindingDefinitions;
