import type { FindingDefinitions } from './definition.ts';

export const connectionFindings = {} satisfies FindingDefinitions;
