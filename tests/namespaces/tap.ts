// A relay that shows a test each write of its clients, and can hold or cut them.
import { connect, createServer } from "node:net";

/** `onWrite(text)` may be slow. It gives "drop" to cut before the server hears, "orphan" after. */
export async function startTap(target, onWrite) {
  const sockets = new Set();
  const tap = { dead: false };
  const die = () => {
    tap.dead = true;
    for (const socket of sockets) socket.destroy();
  };
  const server = createServer((client) => {
    if (tap.dead) return client.destroy();
    const upstream = connect(target.port, target.host);
    for (const [one, other] of [[client, upstream], [upstream, client]]) {
      sockets.add(
        one.setNoDelay().on("error", () => {}).on(
          "close",
          () => other.destroy(),
        ),
      );
    }
    let verdict;
    let queue = Promise.resolve();
    upstream.on(
      "data",
      (reply) => verdict === "orphan" ? die() : client.write(reply),
    );
    client.on("data", (bytes) => {
      queue = queue.then(async () => {
        verdict ??= await onWrite(String(bytes));
        if (verdict === "drop") die();
        else upstream.write(bytes);
      });
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return Object.assign(tap, {
    url: `redis://127.0.0.1:${server.address().port}`,
    [Symbol.asyncDispose]() {
      die();
      return new Promise((resolve) => server.close(resolve));
    },
  });
}
