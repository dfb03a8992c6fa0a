import { createProxy } from "@tundralibs/cacher-proxy";

declare const UPSTREAM: string;

const proxy = createProxy({ upstream: UPSTREAM });

export default {
  fetch: (request: Request) =>
    request.url.endsWith("/rpc_http")
      ? proxy.fetchAppEngine(request)
      : proxy.fetch(request),
};
