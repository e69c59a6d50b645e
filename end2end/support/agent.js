import path from "node:path";

export const LIVE_AGENT = `"${process.execPath}" "${path.join(import.meta.dirname, "live-agent.js")}"`;

const SCREEN = `Mending checkout
[x] Find the cause
[>] Write the patch
[ ] Run the suite
explorer: reading the cart code
The total is rounded twice.
Pondering (12s, 4.2k tokens)
plan mode on | wren-large | 42% used | $0.37`;

const READING = {
  state: "running",
  headline: "Fixing the checkout total",
  verb: "Pondering",
  elapsed: "12s",
  tokens: "4.2k",
  mode: { word: "plan mode", kind: "plan" },
  model: "wren-large",
  context_used: 42,
  cost: "$0.37",
  tasks: [
    { text: "Find the cause", status: "done" },
    { text: "Write the patch", status: "doing" },
    { text: "Run the suite", status: "todo" },
    { text: "A task that the model made up", status: "todo" },
  ],
  subagents: [{ name: "explorer", doing: "reading the cart code" }],
  last_message: "The total is rounded twice.",
  events: ["Read the cart", "Found the rounding", "Began the patch"].map((event) => `${event}, at length. `.repeat(6)),
};

/** Starts a pane that looks like an agent at work, and has the model read it. */
export function startAgent(name, tmux, model) {
  model.always(JSON.stringify(READING));
  return tmux.start(name, `cat <<'END'\n${SCREEN}\nEND\nexec sleep 600`);
}

/** Starts an agent that takes messages, and writes each to the file `got`. Its work ends on `finish`. */
export async function startLiveAgent(name, tmux, folder = ".") {
  const pane = tmux.start(name, `cd "${folder}"; exec ${LIVE_AGENT}`);
  await pane.shows("? for shortcuts");
  return Object.assign(pane, { finish: () => pane.press("C-f") });
}
