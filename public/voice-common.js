// What dictation and the call share: calling Perch, and making elements.

/** Perch, or the tunnel before it, could not be reached. Trying again later may help. */
export class Offline extends Error {}

/** Perch has answered, and said why not. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The second is Cloudflare's. */
const PROXY_TIMEOUTS = [504, 524];

/**
 * @param {string} endpoint
 * @param {Blob | object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function post(endpoint, body = {}, signal) {
  const isClip = body instanceof Blob;
  const headers = { "content-type": isClip ? "audio/wav" : "application/json" };
  const options = { method: "POST", headers, body: isClip ? body : JSON.stringify(body), signal };
  const response = await fetch(`/api/v1/${endpoint}`, options).catch(() => null);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer !== undefined) return answer;
  if (response && answer?.message) throw new Refusal(answer.message, response.status);
  if (isClip && PROXY_TIMEOUTS.includes(response?.status ?? 0))
    throw new Error("A proxy on the way has stopped waiting for the engine.");
  if (response?.status === 413) throw new Error("The clip is too large for a proxy on the way.");
  throw new Offline("Perch cannot be reached.");
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Text stays text here, whoever has written it.
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => unknown} deed
 */
export function button(label, deed, className = "button") {
  const made = element("button", { type: "button", class: className }, label);
  made.addEventListener("click", deed);
  return made;
}

export const settingsLink = () => element("a", { class: "button", href: "/settings/voice" }, "Set it up");

export const NO_ENGINE =
  "Nothing turns speech into text yet. Set that up in Settings › Voice, or use your keyboard's microphone key.";

/** Gives the id in an address such as `/panes/ID`. @param {string} section */
export function idInAddress(section) {
  const [, first, id] = location.pathname.split("/");
  return first === section && id && id !== "new" ? decodeURIComponent(id) : undefined;
}
