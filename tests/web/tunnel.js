// A forwarded port, as `ssh -L` makes one, that a test can cut and mend.
const { once } = require("node:events");
const net = require("node:net");
const { pipeline } = require("node:stream");

async function openTunnel(t, target) {
  const sockets = new Set();
  let isCut = false;
  const server = net.createServer((near) => {
    if (isCut) return near.destroy();
    sockets.add(near);
    pipeline(near, net.connect(target.port, target.hostname), near, () => sockets.delete(near));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function cut() {
    isCut = true;
    for (const socket of sockets) socket.destroy();
  }
  t.after(() => {
    cut();
    server.close();
  });
  const url = Object.assign(new URL(target), { port: server.address().port });
  return { url, cut, mend: () => (isCut = false) };
}

module.exports = { openTunnel };
