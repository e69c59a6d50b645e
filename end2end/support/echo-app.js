// A web app that answers with the request that it got, and sends the headers that its query names.

import http from "node:http";

const server = http.createServer((request, response) => {
  for (const [name, value] of new URL(request.url, "http://localhost").searchParams) response.appendHeader(name, value);
  response.end(JSON.stringify({ path: request.url, headers: request.headers }));
});
server.on("upgrade", (_, socket) => {
  socket.write("HTTP/1.1 101 Switching Protocols\r\nUpgrade: echo\r\nConnection: Upgrade\r\n\r\n");
  socket.on("error", () => {}).pipe(socket);
});
server.listen(0, "127.0.0.1");
