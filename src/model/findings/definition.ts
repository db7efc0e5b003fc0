/** What `nodeboot explain` and the troubleshooting page say about one finding id. */
export interface FindingDefinition {
  title: string;
  /** Why it happens and what it breaks. */
  explanation: string;
  /** What to do, under any init system. */
  fix: string;
  /** Verbatim fragments of what kubeadm, the kubelet, kubectl, etcd or the runtime print for the same problem. */
  symptoms?: string[];
}

export type FindingDefinitions = Record<string, FindingDefinition>;
