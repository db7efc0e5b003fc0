import type { FindingDefinitions } from './definition.ts';

export const serviceFindings = {} satisfies FindingDefinitions;
