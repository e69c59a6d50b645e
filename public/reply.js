// Draws a reply as it is written, and a live view. Only the nodes that differ are touched, so a selection lasts and a
// word is cheap.

/** A drawing that takes longer than this makes the page miss a frame. */
const AFFORDABLE_MS = 10;
/** After such a drawing, the page is left alone for this many times as long, so that it scrolls and types smoothly. */
const REST_FACTOR = 8;
const LONGEST_REST_MS = 250;
/** The least of these counts, so that one hiccup slows nothing. */
let latestCostsMs = [0, 0, 0];

/**
 * @param {Element} reply Has a child for each piece.
 * @param {number} first The pieces before this one stay as they are.
 * @param {string[]} pieces HTML that the server has made safe.
 * @returns {number} For how many milliseconds the next drawing should wait.
 */
export function drawReply(reply, first, pieces) {
  const begun = performance.now();
  while (reply.childElementCount > first + pieces.length) reply.lastElementChild?.remove();
  pieces.forEach((html, index) => {
    const wanted = Object.assign(document.createElement("div"), { className: "piece", innerHTML: html });
    const shown = reply.children[first + index];
    if (shown) follow(shown, wanted);
    else reply.append(wanted);
    if (index < pieces.length - 1) markOnceMeasured(shown ?? wanted);
  });
  noteCost(performance.now() - begun);
  const cost = Math.min(...latestCostsMs);
  return cost > AFFORDABLE_MS ? Math.min(cost * REST_FACTOR, LONGEST_REST_MS) : 0;
}

/**
 * Most of a drawing's cost is the layout and the painting of the next frame.
 * @param {number} scriptMs
 */
function noteCost(scriptMs) {
  requestAnimationFrame(() => {
    const begun = performance.now();
    setTimeout(() => (latestCostsMs = [...latestCostsMs.slice(1), scriptMs + performance.now() - begun]));
  });
}

/**
 * A piece that has ended needs no work while it is out of sight. The browser must first have learnt its height, or the
 * transcript would jump.
 * @param {Element} piece
 */
function markOnceMeasured(piece) {
  requestAnimationFrame(() => requestAnimationFrame(() => piece.nextSibling && piece.classList.add("is-measured")));
}

/**
 * Makes one node like another, from which it may take parts.
 * @param {ChildNode} shown
 * @param {ChildNode} wanted
 */
function follow(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown instanceof Text && wanted instanceof Text) return followText(shown, wanted.data);
  if (!shown.cloneNode().isEqualNode(wanted.cloneNode())) return shown.replaceWith(wanted);
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  old.slice(fresh.length).forEach((child) => child.remove());
  fresh.forEach((child, index) => {
    const twin = old[index];
    if (twin) follow(twin, child);
    else shown.appendChild(child);
  });
}

/**
 * @param {Text} shown
 * @param {string} text
 */
function followText(shown, text) {
  const old = shown.data;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same++;
  shown.replaceData(same, old.length - same, text.slice(same));
}

/**
 * Draws an extension's live view again. What is typed into a field stays, unless the view now gives it another value.
 * @param {Element} view
 * @param {string} html HTML that the server has made safe.
 */
export function redrawView(view, html) {
  const fields = () => /** @type {HTMLInputElement[]} */ ([...view.querySelectorAll("input, textarea")]);
  const before = fields();
  const focused = document.activeElement;
  follow(view, Object.assign(/** @type {Element} */ (view.cloneNode()), { innerHTML: html }));
  for (const old of before.filter((field) => !field.isConnected)) {
    const twin = fields().find((field) => field.name === old.name && field.defaultValue === old.defaultValue);
    if (!twin) continue;
    twin.value = old.value;
    if (old === focused) twin.focus();
  }
}

/** @param {Event} event A click on a form's button. */
export function resetFormOf(event) {
  if (event.target instanceof Element) event.target.closest("form")?.reset();
}
