import { Library } from "../core/library.ts";
import type { ContainerFactory } from "../memory/container.ts";

/** The container on `npm:node-cache`, once that has loaded. */
export const library: Library<ContainerFactory> = /* @__PURE__ */ new Library(
  "node-cache",
  "../node-cache/node-cache-library",
);
