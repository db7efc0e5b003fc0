/** The groups of commands that are not commands themselves. */
export const TOPICS = {
  bundle: { description: 'Pack what a node needs into one archive, for hosts with no network.' },
  certs: { description: 'Check, renew and request certificates.' },
  cluster: { description: 'Create, change and inspect a whole cluster over SSH, from one file.' },
  config: { description: 'Print, validate and migrate configuration files, and list or pull their images.' },
  'config:images': { description: 'List or pull the images that a control plane needs.' },
  'config:print': { description: 'Print the defaults of a configuration file.' },
  etcd: { description: "List and remove the members of the cluster's etcd." },
  'init:phase': { description: 'Run one phase of init.' },
  'join:phase': { description: 'Run one phase of join.' },
  kubeconfig: { description: 'Generate kubeconfig files.' },
  'reset:phase': { description: 'Run one phase of reset.' },
  secrets: { description: 'Rotate the key that encrypts Secrets in etcd.' },
  token: { description: 'Manage bootstrap tokens.' },
  upgrade: { description: 'Upgrade the cluster to a newer version of Kubernetes.' },
  'upgrade:apply:phase': { description: 'Run one phase of upgrade apply.' },
  'upgrade:node:phase': { description: 'Run one phase of upgrade node.' },
};
