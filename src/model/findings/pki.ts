import type { FindingDefinitions } from './definition.ts';

export const pkiFindings = {} satisfies FindingDefinitions;
