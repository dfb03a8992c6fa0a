/** Real memcached and twemproxy servers. */

import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import process from "node:process";
import { certificates } from "./certificates.ts";
import { temporaryFolder } from "./process.ts";
import {
  freePort,
  HOST,
  type Server,
  startServer,
  type TlsOption,
  userInfo,
} from "./server.ts";
import { tool } from "./tools.ts";

export type MemcachedOptions = {
  tls?: TlsOption;
  /** Turns on ASCII authentication. */
  auth?: { username: string; password: string };
  args?: string[];
  port?: number;
};

export type Memcached = Server & {
  /** Sends commands on a new plain connection and gives every reply: `send("get k\r\n")`. */
  send(commands: string): Promise<string>;
};

export async function startMemcached(
  options: MemcachedOptions = {},
): Promise<Memcached> {
  const { tls, auth, args = [], port = await freePort() } = options;
  const { path, env } = await tool("memcached");
  const command = [path, "-l", HOST, "-p", String(port), "-U", "0"];
  if (process.getuid?.() === 0) command.push("-u", "root");
  if (tls) {
    const { certificate = "server", requireClientCertificate } = tls === true
      ? {}
      : tls;
    const { caFile, [certificate]: { certFile, keyFile } } =
      await certificates();
    command.push("-Z", "-o", `ssl_chain_cert=${certFile},ssl_key=${keyFile}`);
    if (requireClientCertificate) {
      command.push("-o", `ssl_ca_cert=${caFile},ssl_verify_mode=2`);
    }
  }
  if (auth) {
    const file = join(temporaryFolder(), "users");
    writeFileSync(file, `${auth.username}:${auth.password}\n`);
    command.push("-Y", file);
  }
  const server = await startServer([...command, ...args], {
    port,
    env,
    scheme: tls ? "memcacheds" : "memcached",
    credentials: userInfo(auth?.username, auth?.password),
  });
  return Object.assign(server, {
    send: (commands: string) => send(port, commands),
  });
}

function send(port: number, commands: string): Promise<string> {
  return new Promise((resolve, reject) => {
    let replies = "";
    const socket = connect(port, HOST).setEncoding("utf8");
    socket.on("data", (text) => replies += text);
    socket.on("error", reject).on("close", () => resolve(replies));
    socket.write(`${commands}quit\r\n`);
  });
}

/** Starts twemproxy in front of memcached servers. `settings` override those of its pool. */
export async function startTwemproxy(
  servers: readonly { host: string; port: number }[],
  settings: Record<string, string | number | boolean> = {},
): Promise<Server> {
  const { path, env } = await tool("twemproxy");
  const port = await freePort();
  const pool = {
    listen: `${HOST}:${port}`,
    hash: "md5",
    distribution: "ketama",
    auto_eject_hosts: false,
    server_connections: 1,
    ...settings,
  };
  const file = join(temporaryFolder(), "twemproxy.yml");
  const lines = [
    "pool:",
    ...Object.entries(pool).map(([name, value]) => `  ${name}: ${value}`),
    "  servers:",
    ...servers.map(({ host, port }) => `    - ${host}:${port}:1`),
  ];
  writeFileSync(file, lines.join("\n") + "\n");
  const statistics = ["-a", HOST, "-s", String(await freePort())];
  const command = [path, "-c", file, "-o", `${file}.log`, ...statistics];
  return startServer(command, { port, env, scheme: "memcached" });
}
