/** Stands in the page's WebSocket, to break it as networks do. Tap it before the page opens. */
export async function tapSocket(page) {
  const sockets = [];
  let isDown = false;
  await page.routeWebSocket(/\/ws(\?|$)/, (browser) => {
    if (isDown) return browser.close();
    const server = browser.connectToServer();
    const socket = { browser, server, isSilent: false };
    browser.onMessage((message) => socket.isSilent || server.send(message));
    server.onMessage((message) => socket.isSilent || browser.send(message));
    sockets.push(socket);
  });
  return {
    /** The open socket carries nothing more, and does not close. */
    silence: () => (sockets.at(-1).isSilent = true),
    async drop() {
      isDown = true;
      await sockets.at(-1).browser.close();
      await sockets.at(-1).server.close();
    },
    mend: () => (isDown = false),
  };
}
