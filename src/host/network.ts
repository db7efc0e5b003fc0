export interface TlsOptions {
  /** In PEM, like `cert` and `key`. By default, the system's CAs. */
  ca?: string;
  cert?: string;
  key?: string;
  servername?: string;
  /** Accept any server certificate. */
  insecure?: boolean;
}

/** A preview sends these. Any method but GET has to say that it only reads, as etcd's POSTs and dry runs do. */
export type HttpRead =
  { method?: 'GET'; effect?: undefined } | { method: 'POST' | 'PUT' | 'PATCH'; readOnly: true; effect?: undefined };

interface HttpChange {
  method: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** What the request changes, in a few words. A preview records such a request and answers it with `answer`. */
  effect: { summary: string; answer: string };
}

export type HttpPurpose = HttpRead | HttpChange;
export type HttpRequest = HttpOptions & HttpPurpose;

export interface HttpOptions {
  url: string;
  headers?: Record<string, string>;
  body?: string;
  tls?: TlsOptions;
  /** For the whole exchange, or between the chunks of a stream. 10 s unless given. */
  timeoutMs?: number;
  /** Ignore the proxy variables, which otherwise apply by Go's rules. */
  direct?: boolean;
  /** A larger response fails with `EMSGSIZE`. Unless given, 8 MiB, and no limit for a stream. */
  maxBytes?: number;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string | undefined>;
  body: string;
}

/** Its body must be read to its end, or closed. */
export interface OpenResponse extends Omit<HttpResponse, 'body'> {
  body: AsyncIterable<Buffer>;
  close(this: void): Promise<void>;
}

/** A preview records a call with an `effect`, and answers it with an empty message. */
export type GrpcPurpose = { effect: string } | { readOnly: true; effect?: undefined };

export type GrpcCall = GrpcOptions & GrpcPurpose;

interface GrpcOptions {
  /** A path, without `unix://`. */
  socket: string;
  /** Such as `/runtime.v1.RuntimeService/Version`. */
  method: string;
  message: Uint8Array;
  timeoutMs: number;
}

export interface GrpcReply {
  /** gRPC's status code, where 0 is success. */
  code: number;
  details: string;
  message: Uint8Array;
}

export interface InterfaceAddress {
  interface: string;
  address: string;
  family: 4 | 6;
  /** The address with its prefix length. */
  cidr: string;
}

/** How far a connection got. `code` is Node's, like `ECONNREFUSED` or `CERT_HAS_EXPIRED`; a timeout is `ETIMEDOUT`. */
export class ConnectionError extends Error {
  readonly stage: 'dns' | 'connect' | 'proxy' | 'tls' | 'response';
  readonly code: string;
  /** `host:port`, or a socket's path. */
  readonly target: string;
  /** The proxy that was used, without its credentials. */
  readonly proxy?: string;

  constructor(message: string, facts: Pick<ConnectionError, 'stage' | 'code' | 'target' | 'proxy'>) {
    super(message);
    this.stage = facts.stage;
    this.code = facts.code;
    this.target = facts.target;
    this.proxy = facts.proxy;
  }
}

/** A peer that cannot be reached is a `ConnectionError`. Any response, whatever its status, is returned. */
export interface Network {
  request(request: HttpRequest): Promise<HttpResponse>;
  /** The body of a 200 response, in bounded memory. */
  stream(request: HttpOptions & HttpRead): AsyncIterable<Buffer>;
  /** A GET whose body arrives in bounded memory, whatever its status. */
  open(request: HttpOptions): Promise<OpenResponse>;
  grpc(call: GrpcCall): Promise<GrpcReply>;
  /** Opens a TCP connection, or one to a Unix socket, and closes it again. */
  connect(target: { host: string; port: number } | { path: string }, timeoutMs: number): Promise<void>;
  /** The PEM certificate that a TLS server presents, unverified. */
  servedCertificate(host: string, port: number, tls?: TlsOptions): Promise<string>;
  /** As programs on this host resolve a name. */
  lookup(name: string, timeoutMs: number): Promise<string[]>;
  /** Asks one DNS server directly. */
  resolveAt(server: string, name: string, timeoutMs: number): Promise<string[]>;
  /** The addresses of interfaces that are up and have a carrier, in the kernel's order. */
  addresses(): InterfaceAddress[];
  /** Undefined if a server could listen there, and otherwise the error's code. */
  listenError(port: number, address?: string): Promise<string | undefined>;
}
