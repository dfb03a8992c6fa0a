// Engines that have some optional hooks and not others must refuse the rest cleanly.

import { FullMapCacher } from "../../docs/examples/full-map-engine.ts";
import { onMap } from "./maps.ts";
import { ALL, group } from "./subjects.ts";

const HOOKS = {
  lifetime: ["_ttl"],
  counters: ["_increment"],
  conditional: [
    "_add",
    "_getWithRevision",
    "_setIfRevision",
    "_deleteIfRevision",
  ],
};

export const concurrency = 256;

export default () =>
  Object.entries(HOOKS).map(([lacking, hooks]) => {
    class Partial extends FullMapCacher {}
    for (const hook of hooks) Partial.prototype[hook] = undefined;
    const capabilities = ALL.filter((capability) => capability !== lacking);
    return group("CUSTOM", `without ${lacking}`, {
      ...onMap(Partial),
      capabilities,
    });
  });
