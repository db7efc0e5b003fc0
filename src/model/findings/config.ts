import type { FindingDefinitions } from './definition.ts';

export const configFindings = {} satisfies FindingDefinitions;
