import fs from "node:fs";
import path from "node:path";

const RECORDED = path.join(import.meta.dirname, "../../crates/transcripts/tests/recorded");

/** It goes by the agent's name, has its folder as its home, and draws the file `screen` again at each key. */
const PROGRAM = String.raw`
stty -icanon -echo
echo "$$ $(cut -d' ' -f22 /proc/$$/stat)" >process
echo ready
export HOME=$PWD
exec -a claude bash -c 'while read -rsn1 key; do printf "\e[?25l\e[H\e[J%s" "$(<screen)"; done'`;

/** The same, but its home is at a path that holds nothing for any other process. */
const IN_A_NAMESPACE = String.raw`
cat >program <<'END'
mount --bind "$PWD" /mnt
cd /mnt
${PROGRAM}
END
exec unshare --map-root-user --mount bash program`;

export const recordedSession = (name = "claude") => fs.readFileSync(path.join(RECORDED, `${name}.jsonl`), "utf8");

/** Starts a stand-in for Claude Code, which plays a session that the real one has recorded, with its screens. */
export async function startRecordedAgent(name, tmux, sessionId = "day", { hasOwnFiles = false } = {}) {
  const pane = tmux.start(name, hasOwnFiles ? IN_A_NAMESPACE : PROGRAM);
  tmux.run("resize-window", "-t", pane.target, "-x", "80", "-y", "30");
  await pane.shows("ready");
  const [pid, procStart] = pane.read("process").trim().split(" ");
  const lines = recordedSession().trimEnd().split("\n");

  const transcript = `.claude/projects/-home-user-shop/${sessionId}.jsonl`;

  function write(file, text, flag) {
    fs.mkdirSync(path.dirname(path.join(pane.folder, file)), { recursive: true });
    fs.writeFileSync(path.join(pane.folder, file), text, { flag });
  }

  /** Writes the records up to the moment of that name, and draws its screen. */
  function playTo(moment) {
    const end = lines.findIndex((line) => line.startsWith(`{"type":"moment","name":"${moment}"`));
    const played = lines.splice(0, end + 1);
    const { status, screen } = JSON.parse(played.at(-1));
    write(transcript, `${played.join("\n")}\n`, "a");
    write(`.claude/sessions/${pid}.json`, JSON.stringify({ ...status, sessionId, cwd: "/home/user/shop", procStart }));
    write("screen", screen);
    pane.press("Space");
  }

  /** Adds records of another session. The screen is drawn again, since Perch reads a record only after output. */
  function record(text) {
    write(transcript, text, "a");
    pane.press("Space");
  }

  return Object.assign(pane, { playTo, record });
}
