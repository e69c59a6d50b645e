import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { end } from "./process.js";

/** A real sshd for each connection to a port on loopback, with keys and a home of its own. */
export class Sshd {
  #server = net.createServer({ noDelay: true }, (client) => this.#serve(client));
  #connections = new Map();
  #isCut = false;

  /** `environment` is for its sessions. */
  constructor(folder, environment = {}) {
    Object.assign(this, { folder, home: path.join(folder, "home"), bin: path.join(folder, "bin") });
    for (const inner of [this.home, this.bin]) fs.mkdirSync(inner, { recursive: true });
    for (const key of ["host", "user"]) {
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key], { cwd: folder });
    }
    // Root's sshd does not start without it.
    if (process.getuid() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
    const { TMUX_TMPDIR = "/tmp" } = process.env;
    this.environment = { HOME: this.home, TMPDIR: this.home, SHELL: "/bin/sh", TMUX_TMPDIR, ...environment };
    this.setPath(`${this.bin}:${process.env.PATH}`);
    this.setKnown(true);
  }

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.#write("ssh_config", [
      "HostName 127.0.0.1",
      `Port ${this.#server.address().port}`,
      "HostKeyAlias box",
      `IdentityFile ${this.folder}/user`,
      "IdentitiesOnly yes",
      "IdentityAgent none",
      `UserKnownHostsFile ${this.folder}/known_hosts`,
      "GlobalKnownHostsFile /dev/null",
    ]);
  }

  /** A section of Perch's config. */
  config(name, tmuxSocket) {
    return `[hosts.${name}]\nssh = "-F ${this.folder}/ssh_config ${name}"\ntmux_socket = "${tmuxSocket}"\n`;
  }

  /** The PATH of its sessions, from the next connection on. */
  setPath(PATH) {
    const variables = Object.entries({ ...this.environment, PATH }).map(([name, value]) => `"${name}=${value}"`);
    this.#write("sshd_config", [
      `HostKey ${this.folder}/host`,
      `AuthorizedKeysFile ${this.folder}/user.pub`,
      "StrictModes no",
      "UsePAM no",
      "PasswordAuthentication no",
      `SetEnv ${variables.join(" ")}`,
    ]);
  }

  /** Whether the client knows the host's key. */
  setKnown(isKnown) {
    this.#write("known_hosts", isKnown ? [`box ${fs.readFileSync(`${this.folder}/host.pub`, "utf8")}`] : []);
  }

  /** One for each open connection. */
  get processes() {
    return [...this.#connections.values()];
  }

  /** Connections close, and new ones are turned away until `mend`. */
  cut() {
    this.#isCut = true;
    for (const client of this.#connections.keys()) client.destroy();
  }

  mend() {
    this.#isCut = false;
  }

  async stop() {
    this.#server.close();
    this.cut();
    await Promise.all(this.processes.map(end));
  }

  #write(name, lines) {
    fs.writeFileSync(path.join(this.folder, name), lines.map((line) => `${line}\n`).join(""));
  }

  #serve(client) {
    if (this.#isCut) return client.destroy();
    const args = ["-i", "-q", "-f", `${this.folder}/sshd_config`];
    const sshd = spawn("/usr/sbin/sshd", args, { stdio: ["pipe", "pipe", "ignore"] });
    this.#connections.set(client, sshd);
    sshd.on("exit", () => this.#connections.delete(client));
    const hangUp = () => [client, sshd.stdin, sshd.stdout].forEach((stream) => stream.destroy());
    client.on("close", hangUp).on("error", hangUp).pipe(sshd.stdin).on("error", hangUp);
    sshd.stdout.pipe(client);
  }
}
