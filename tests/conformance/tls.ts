/** The servers and cases of the TLS rules, for either kind of server. */

import { tlsCases } from "@tundralibs/cacher-conformance";

/** These, and a plain one called `plain`, are what `tlsGroup` needs. */
export function tlsServers(kind) {
  return {
    trusted: { kind, tls: true },
    mutual: { kind, tls: { requireClientCertificate: true } },
    wrongName: { kind, tls: { certificate: "wrongName" } },
    untrusted: { kind, tls: { certificate: "untrusted" } },
  };
}

export function tlsGroup(
  engine,
  Engine,
  { servers, runtime, certificates: { ca, caFile, client } },
) {
  const cases = tlsCases({
    create: (name, options) => new Engine(name, options),
    runtime: runtime.replace(/\d+$/, ""),
    certificates: { ca, caFile, ...client },
    servers,
  });
  return { engine, cases };
}
