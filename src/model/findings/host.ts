import type { FindingDefinitions } from './definition.ts';

export const hostFindings = {} satisfies FindingDefinitions;
