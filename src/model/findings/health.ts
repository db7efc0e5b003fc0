import type { FindingDefinitions } from './definition.ts';

export const healthFindings = {} satisfies FindingDefinitions;
