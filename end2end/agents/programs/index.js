import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { gemini } from "./gemini.js";
import { opencode } from "./opencode.js";
import { pi } from "./pi.js";

/** The agents that are installed, and that take the tests meant for all. */
export const PROGRAMS = [claude, codex, gemini, opencode, pi];
