import { once } from "node:events";

/** Ends a child process, if it still runs, and waits for that. */
export async function end(child) {
  if (child?.kill()) await once(child, "exit");
}
