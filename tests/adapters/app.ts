/** An Express app with sessions and rate limits. As a script, it serves the caches in its arguments. */

import { once } from "node:events";
import process from "node:process";
import { promisify } from "node:util";
import express from "express";
import { rateLimit } from "express-rate-limit";
import session from "express-session";
import { Cacher } from "@tundralibs/cacher";
import { createSessionStore, RateLimitStore } from "@tundralibs/cacher/express";

/** Serves on a free port. */
export async function serve(cache) {
  const app = express();
  const store = createSessionStore(session, cache);
  const paused = new Map();

  const limiter = (name, options) =>
    rateLimit({
      store: new RateLimitStore(cache, name),
      windowMs: 600_000,
      standardHeaders: "draft-7",
      ...options,
    });
  const used = (request, response) => response.json(request.rateLimit.used);
  app.get("/limited", limiter("api", { limit: 25 }), used);
  app.get("/other", limiter("other", { limit: 25 }), used);
  app.get("/free", limiter("free", { skipSuccessfulRequests: true }), used);

  app.get("/paused/:name", (request, response) => {
    response.json(paused.has(request.params.name));
  });
  app.get("/resume/:name", (request, response) => {
    paused.get(request.params.name)();
    response.json(true);
  });

  // Takes the steps in its path, such as /session/reload,pause=x,user=Ada.
  app.get(
    "/session/:steps",
    session({
      store,
      secret: "for tests",
      resave: false,
      saveUninitialized: false,
    }),
    async (request, response) => {
      for (const step of request.params.steps.split(",")) {
        const [name, value] = step.split("=");
        if (name === "user") request.session.user = value;
        else if (name === "flush") response.flushHeaders();
        else if (name === "pause") {
          await new Promise((resume) => paused.set(value, resume));
        } else if (name !== "read") {
          await promisify(request.session[name]).call(request.session);
        }
      }
      response.end(JSON.stringify(request.session?.user ?? null));
    },
  );
  app.use((error, _request, response, _next) => {
    response.status(500).json(error.code ?? error.message);
  });

  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    store,
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}

if (import.meta.main) {
  const urls = [];
  for (const [name, url] of JSON.parse(process.argv[2])) {
    urls.push((await serve(Cacher.fromURL(name, url))).url);
  }
  console.log(`Serving ${JSON.stringify(urls)}`);
}
