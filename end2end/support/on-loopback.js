// For `node --import`: makes a server listen on a free port of loopback alone, and print that port.

import net from "node:net";

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log(String(this.address().port)));
};
