import type { FindingDefinitions } from './definition.ts';

export const installFindings = {
  'download-failed': {
    title: 'A file cannot be downloaded',
    explanation: 'The server answered, but not with the file. The version may not exist, or a mirror may lack it.',
    fix: "Check the version and the address. A mirror has each file under its maker's host name and path.",
  },
  'checksum-mismatch': {
    title: 'A download does not match its checksum',
    explanation:
      'The file is not the one that its maker published. A mirror or a proxy may have served an error page or another version. nodeboot deleted the download, and installed nothing.',
    fix: 'Correct the mirror, or the list given to `--checksums`, and run the command again.',
    symptoms: ['computed checksum did NOT match'],
  },
  'checksum-missing': {
    title: 'There is no checksum for a file',
    explanation: 'nodeboot installs nothing that it cannot verify.',
    fix: "Add a line with the file's SHA-256 and its name to the list, in the form that `sha256sum` prints.",
  },
  'program-unusable': {
    title: 'A program to install does not work on this host',
    explanation:
      'Its archive is damaged or unsafe, or the program does not run here, or it is of another version than was asked for. Nothing was installed.',
    fix: 'Check the mirror or the bundle. One made with `--from-node` fits only hosts with the same libraries as that node.',
    symptoms: ['exec format error', 'cannot execute: required file not found'],
  },
  'install-unsupported': {
    title: 'nodeboot cannot install that on this host',
    explanation:
      "It installs containerd and upstream's programs, for amd64 and arm64. Upstream's kubelet needs glibc before 1.38, and a bundle's images can be imported only into containerd.",
    fix: "Install that part with the distribution's package manager, and run the command again for the rest.",
  },
  'program-kept': {
    title: 'A program was left as it is',
    explanation: 'nodeboot replaces and removes only the files that it installed, and only while they are unchanged.',
    fix: 'Upgrade or remove it in the way that it was installed. Or delete it, so that nodeboot installs its own.',
  },
  'uninstall-in-use': {
    title: 'The programs are still in use',
    explanation: 'The host is a node, or containerd is running containers.',
    fix: 'Run `nodeboot reset`, and stop any other containers, first.',
  },
  'bundle-damaged': {
    title: 'A bundle is damaged',
    explanation:
      'It is truncated, an entry does not match its checksum, or it has an entry that does not belong in a bundle. Nothing of it was used.',
    fix: 'Copy it again, or create it again. A bundle is an uncompressed tar file, so decompress one that was compressed for transport.',
  },
  'bundle-too-new': {
    title: 'A bundle is from a newer nodeboot',
    explanation: 'Its format version is one that this nodeboot does not know.',
    fix: 'Use the version of nodeboot that created it, or a newer one.',
  },
  'bundle-mismatch': {
    title: 'A bundle is for another architecture or version',
    explanation: 'A bundle holds one version of Kubernetes, for one architecture.',
    fix: 'Create one with `nodeboot bundle create FILE --kubernetes-version VERSION --arch ARCH`.',
  },
  'bundle-lacks-image': {
    title: 'A bundle lacks an image that the node needs',
    explanation:
      'It was created from another configuration, such as one with another `imageRepository`. The image has to be pulled.',
    fix: "Create the bundle with this cluster's `--config`, or add the image with `--image`.",
  },
  'image-import-failed': {
    title: "A bundle's image cannot be imported",
    explanation: 'containerd refused it, or does not list it afterwards.',
    fix: 'Correct what containerd reports, and run the command again. It imports only the images that are still missing.',
  },
  'pod-network-manifest': {
    title: "The pod network's manifests are invalid",
    explanation: '`--pod-network` takes Kubernetes objects in YAML or JSON, as `kubectl apply -f` does.',
    fix: "Give the add-on's manifest itself, and not a web page that shows it. Render a Helm chart with `helm template` first.",
  },
  'pod-network-range': {
    title: 'The pod network needs another pod range',
    explanation:
      "An add-on's manifest may have a range of its own, such as Flannel's 10.244.0.0/16, which must agree with the cluster's `podSubnet`.",
    fix: 'Change the range in the manifest. For a new cluster, you can instead leave out `--pod-network-cidr`, so that it follows the manifest.',
    symptoms: ["is not within the platform's configured pod network CIDR(s)"],
  },
  'pod-network-conflict': {
    title: 'Another pod network is in the way',
    explanation: 'The runtime uses only the CNI configuration whose name sorts first.',
    fix: 'Move the configuration that is not meant out of /etc/cni/net.d.',
  },
  'pod-network-one-node': {
    title: 'The bridge network is for one node',
    explanation: 'It has no routes between nodes, so the pods of a second node could reach no others.',
    fix: 'Install a CNI add-on first, with `nodeboot reconfigure --pod-network FILE` on the control-plane node.',
  },
  'pod-network-changed': {
    title: 'Some pods are still on the bridge network',
    explanation: 'A pod keeps the network that it started with. Those of other nodes may not reach it.',
    fix: 'Delete those pods, so that their controllers create them again.',
  },
} satisfies FindingDefinitions;
