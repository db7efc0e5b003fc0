import type { FindingDefinitions } from './definition.ts';

export const runtimeFindings = {} satisfies FindingDefinitions;
