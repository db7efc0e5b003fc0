import type { FindingDefinitions } from './definition.ts';

export const componentFindings = {} satisfies FindingDefinitions;
