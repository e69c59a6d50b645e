// Draws a reply as it is written. Only the nodes that differ are touched, so a selection lasts and a word is cheap.

/**
 * @param {Element} reply Has a child for each piece.
 * @param {number} first The pieces before this one stay as they are.
 * @param {string[]} pieces HTML that the server has made safe.
 */
export function drawReply(reply, first, pieces) {
  while (reply.childElementCount > first + pieces.length) reply.lastElementChild?.remove();
  pieces.forEach((html, index) => {
    const wanted = Object.assign(document.createElement("div"), { className: "piece", innerHTML: html });
    const shown = reply.children[first + index];
    if (shown) follow(shown, wanted);
    else reply.append(wanted);
    if (index < pieces.length - 1) markOnceMeasured(shown ?? wanted);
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
