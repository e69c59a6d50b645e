/** Has the browser draw a PNG of one colour, and gives its bytes. */
export async function pictureOf(page, colour, width) {
  const draw = ([colour, width]) => {
    const canvas = Object.assign(document.createElement("canvas"), { width, height: 120 });
    Object.assign(canvas.getContext("2d"), { fillStyle: colour }).fillRect(0, 0, width, 120);
    return canvas.toDataURL().split(",")[1];
  };
  return Buffer.from(await page.evaluate(draw, [colour, width]), "base64");
}
