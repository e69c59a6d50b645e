import { Sshd } from "../../end2end/support/sshd.js";
import { defer } from "./scratch.js";

/** A real sshd on loopback, whose sessions find the tmux servers of `home`. */
export async function startSshd(home) {
  const sshd = new Sshd(home.path("sshd"), { TMUX_TMPDIR: home.folder });
  await sshd.start();
  defer(() => sshd.stop());
  return sshd;
}
