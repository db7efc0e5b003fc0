/** What `nodeboot explain` and the troubleshooting page say about one finding id. */
export interface FindingDefinition {
  title: string;
  /** Why it happens and what it breaks. */
  explanation: string;
  /** What to do, in words that hold under every init. */
  fix: string;
}

export type FindingDefinitions = Record<string, FindingDefinition>;
