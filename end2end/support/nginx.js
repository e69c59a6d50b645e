import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect } from "@playwright/test";
import { end } from "./process.js";

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** One process, with a self-signed certificate and every path under its prefix, so that it needs no privileges. */
const config = (routes) => `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`).join(" ")}
  map $http_upgrade $connection_upgrade { default upgrade; "" close; }
  ${routes.map(route).join("")}
}`;

const route = ([address, upstream]) => `
  server {
    listen 127.0.0.1:${new URL(address).port} ssl;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    location / {
      proxy_pass ${upstream};
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $connection_upgrade;
    }
  }`;

/** Shows Perch at its public URL, and each further pair's upstream at its address. Returns the function that stops it. */
export async function startNginx(prefix, perch, ...further) {
  fs.mkdirSync(prefix);
  fs.writeFileSync(path.join(prefix, "nginx.conf"), config([[perch.publicUrl, perch.url], ...further]));
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -keyout key.pem -out cert.pem";
  execFileSync("openssl", request.split(" "), { cwd: prefix, stdio: "pipe" });

  const nginx = spawn("nginx", ["-p", prefix, "-c", "nginx.conf", "-e", "stderr"], {
    env: { PATH: `${process.env.PATH}${path.delimiter}/usr/sbin` },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(nginx, "spawn");
  // It writes this file once it listens.
  await expect.poll(() => fs.existsSync(path.join(prefix, "nginx.pid")), "nginx to start").toBe(true);
  return () => end(nginx);
}
