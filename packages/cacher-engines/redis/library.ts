import { Library } from "../core/library.ts";
import type { Remote } from "./remote.ts";

/** All of the Redis engine that needs `npm:redis`, once that has loaded. */
export const library: Library<typeof Remote> = /* @__PURE__ */ new Library(
  "redis",
  "../redis/redis-library",
);
