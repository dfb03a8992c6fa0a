import { conformanceCases } from "@tundralibs/cacher-conformance";
import { FullMapCacher } from "./full-map-engine.ts";

const rows = new Map();
const cases = conformanceCases({
  create: (name, options) => new FullMapCacher(name, { ...options, rows }),
  capabilities: ["conditional", "counters", "lifetime", "listing"],
});

const failures = [];
await Promise.all(
  cases.map(({ name, run }) =>
    run().catch((error) => failures.push(`${name}\n  ${error.message}`))
  ),
);
if (failures.length > 0) throw new Error(failures.join("\n"));
console.log(`${cases.length} cases passed`);
