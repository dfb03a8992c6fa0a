import { MemcachedEngine } from "@tundralibs/drivers/memcached";
import type { SuiteContext } from "../harness/suite.ts";

export const servers = { main: { kind: "memcached" } };

export default ({ servers }: SuiteContext) => [{
  engine: "MEMCACHED",
  name: "driver",
  cases: [{
    name: "keeps text, bytes and flags with no Buffer to lean on",
    async run() {
      const { host, port } = servers.main;
      await using client = new MemcachedEngine({ host, port });
      const bytes = Uint8Array.from({ length: 300_000 }, (_, i) => i);
      await Promise.all([
        client.set("é", "\ufeff😀"),
        client.set("bytes", bytes, { flags: 3 }),
      ]);
      const text = await client.get("é");
      const item = await client.gets("bytes", { bytes: true });
      if (text?.value !== "\ufeff😀") throw new Error("The text changed");
      if (item?.flags !== 3 || item.value.join() !== bytes.join()) {
        throw new Error("The bytes changed");
      }
    },
  }],
}];
