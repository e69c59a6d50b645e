import http from "node:http";
import { until } from "./scratch.js";

function answers(url) {
  return new Promise((resolve) => {
    const request = http.get(url, { agent: false, signal: AbortSignal.timeout(10_000) }, (response) =>
      response.resume().on("close", () => resolve(response.statusCode === 200 && response.complete)),
    );
    request.on("error", () => resolve(false));
  });
}

/** Starts a web server. Its `time` runs until the first page has come, which is not asked for before it `says` a word. */
export async function startServer(home, command, { port, page = "/", says = "" }) {
  const [url, start] = [`http://127.0.0.1:${port}`, performance.now()];
  const server = home.start(...command);
  await until("a first page", () => server.output.includes(says) && answers(url + page), { pause: 2 }).catch(() => {
    throw new Error(`${command[0]} served no page, and said: ${server.output}`);
  });
  return Object.assign(server, { url, time: performance.now() - start });
}
