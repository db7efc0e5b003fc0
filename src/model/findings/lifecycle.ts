import type { FindingDefinitions } from './definition.ts';

export const lifecycleFindings = {} satisfies FindingDefinitions;
