// The few messages of the CRI v1 API that nodeboot uses, with only the fields that it reads or sets.
import protobuf from 'protobufjs/light.js';

/** A field's number and type. `T[]` repeats, and `labels` is a map of strings. */
type Fields = Record<string, [number, string]>;

const MESSAGES = {
  Empty: {},
  Id: { id: [1, 'string'] },
  Verbose: { verbose: [1, 'bool'] },
  Version: { name: [2, 'string'], version: [3, 'string'] },

  StatusReply: { status: [1, 'Conditions'], info: [2, 'labels'] },
  Conditions: { conditions: [1, 'Condition[]'] },
  Condition: { type: [1, 'string'], status: [2, 'bool'], reason: [3, 'string'], message: [4, 'string'] },
  RuntimeConfigReply: { linux: [1, 'LinuxRuntimeConfig'] },
  LinuxRuntimeConfig: { cgroupDriver: [1, 'int32'] },

  ImageRequest: { image: [1, 'ImageSpec'] },
  ImageSpec: { image: [1, 'string'], userSpecifiedImage: [18, 'string'] },
  ImageReply: { image: [1, 'Image'] },
  Images: { images: [1, 'Image[]'] },
  Image: { id: [1, 'string'], tags: [2, 'string[]'], size: [4, 'uint64'] },

  ListSandboxes: { filter: [1, 'SandboxFilter'] },
  SandboxFilter: { labels: [3, 'labels'] },
  Sandboxes: { items: [1, 'Sandbox[]'] },
  Sandbox: {
    id: [1, 'string'],
    metadata: [2, 'SandboxMetadata'],
    state: [3, 'int32'],
    createdAt: [4, 'int64'],
    labels: [5, 'labels'],
    annotations: [6, 'labels'],
  },
  SandboxMetadata: { name: [1, 'string'], uid: [2, 'string'], namespace: [3, 'string'], attempt: [4, 'uint32'] },
  RunSandbox: { config: [1, 'SandboxConfig'] },
  SandboxConfig: {
    metadata: [1, 'SandboxMetadata'],
    logDirectory: [3, 'string'],
    labels: [6, 'labels'],
    linux: [8, 'LinuxSandbox'],
  },
  LinuxSandbox: { cgroupParent: [1, 'string'], securityContext: [2, 'SandboxSecurity'] },
  SandboxSecurity: { namespaces: [1, 'Namespaces'] },
  Namespaces: { network: [1, 'int32'] },

  ListContainers: { filter: [1, 'ContainerFilter'] },
  ContainerFilter: { sandboxId: [3, 'string'], labels: [4, 'labels'] },
  Containers: { items: [1, 'Container[]'] },
  Container: {
    id: [1, 'string'],
    sandboxId: [2, 'string'],
    metadata: [3, 'ContainerMetadata'],
    state: [6, 'int32'],
    createdAt: [7, 'int64'],
    labels: [8, 'labels'],
    annotations: [9, 'labels'],
  },
  ContainerMetadata: { name: [1, 'string'], attempt: [2, 'uint32'] },
  ContainerStatusReply: { status: [1, 'ContainerStatus'] },
  ContainerStatus: {
    id: [1, 'string'],
    metadata: [2, 'ContainerMetadata'],
    state: [3, 'int32'],
    createdAt: [4, 'int64'],
    startedAt: [5, 'int64'],
    finishedAt: [6, 'int64'],
    exitCode: [7, 'int32'],
    image: [8, 'ImageSpec'],
    reason: [10, 'string'],
    message: [11, 'string'],
    labels: [12, 'labels'],
    annotations: [13, 'labels'],
    logPath: [15, 'string'],
  },
  CreateContainer: { sandboxId: [1, 'string'], config: [2, 'ContainerConfig'], sandboxConfig: [3, 'SandboxConfig'] },
  ContainerConfig: {
    metadata: [1, 'ContainerMetadata'],
    image: [2, 'ImageSpec'],
    command: [3, 'string[]'],
    mounts: [7, 'Mount[]'],
    logPath: [11, 'string'],
    linux: [15, 'LinuxContainer'],
  },
  Mount: { containerPath: [1, 'string'], hostPath: [2, 'string'] },
  LinuxContainer: { securityContext: [2, 'ContainerSecurity'] },
  ContainerSecurity: { namespaces: [3, 'Namespaces'] },
  StopContainer: { id: [1, 'string'], timeout: [2, 'int64'] },
} satisfies Record<string, Fields>;

export type MessageName = keyof typeof MESSAGES;

function field([id, type]: [number, string]): protobuf.IField | protobuf.IMapField {
  if (type === 'labels') return { id, keyType: 'string', type: 'string' };
  return type.endsWith('[]') ? { id, rule: 'repeated', type: type.slice(0, -2) } : { id, type };
}

function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

let root: protobuf.Root | undefined;

function typeOf(name: MessageName): protobuf.Type {
  root ??= protobuf.Root.fromJSON({
    nested: mapValues<Fields, protobuf.IType>(MESSAGES, (fields) => ({ fields: mapValues(fields, field) })),
  });
  return root.lookupType(name);
}

export function encode(name: MessageName, value: object): Uint8Array {
  return typeOf(name).encode(value).finish();
}

/** An absent scalar has its zero value and an absent message is null. 64-bit integers lose their last digits. */
export function decode<T>(name: MessageName, bytes: Uint8Array): T {
  const type = typeOf(name);
  return type.toObject(type.decode(bytes), { defaults: true, longs: Number }) as T;
}
