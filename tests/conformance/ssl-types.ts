// The type errors of `ssl`. An expected error that does not come fails the check.

import type { MemCacher, RedisCacher } from "@tundralibs/cacher/engines";
import type { WorkersSSLOptions } from "@tundralibs/cacher/types";

type SSLOf<Engine extends typeof MemCacher | typeof RedisCacher> = NonNullable<
  ConstructorParameters<Engine>[1]
>["ssl"];

/** What either constructor takes: a value outside it is an error for both. */
type Either = SSLOf<typeof MemCacher> | SSLOf<typeof RedisCacher>;
type Both = SSLOf<typeof MemCacher> & SSLOf<typeof RedisCacher>;

export const accepted: Both[] = [
  true,
  { ca: ["pem"], cert: "pem", key: "pem" },
  { caFile: "a", certFile: "b", keyFile: "c" },
  { rejectUnauthorized: false, enforce: true },
];

export const refused: Either[] = [
  // @ts-expect-error text and files do not mix
  { ca: ["pem"], certFile: "b", keyFile: "c" },
  // @ts-expect-error text and files do not mix
  { caFile: "a", cert: "pem", key: "pem" },
  // @ts-expect-error cert needs key
  { cert: "pem" },
  // @ts-expect-error key needs cert
  { key: "pem" },
  // @ts-expect-error certFile needs keyFile
  { certFile: "b" },
  // @ts-expect-error keyFile needs certFile
  { keyFile: "c" },
  // @ts-expect-error ca is an array
  { ca: "pem" },
];

export const onWorkers: WorkersSSLOptions[] = [
  true,
  { enforce: true },
  // @ts-expect-error Workers take no certificates
  { ca: ["pem"] },
  // @ts-expect-error Workers always verify
  { rejectUnauthorized: false },
];
