// Measures the contrast of a page's text, as WCAG 2 defines it.

/** Runs in the page. Returns the texts and field edges that miss level AA, and how many it measured. */
function measureContrast() {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  // Paints the colours over each other, and returns the luminance of the result.
  function luminance(layers) {
    for (const [colour, alpha = 1] of [["#fff"], ...layers]) {
      Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
      context.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte / 255 <= 0.04045 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  const result = { measured: 0, failures: [] };
  function measure(element, name, colour, least = 4.5) {
    // WCAG leaves out what is disabled. What is being read again fades only for a moment.
    if (element.closest(":disabled, [inert], [aria-busy=true]") || !element.checkVisibility())
      return;
    const behind = [];
    let alpha = 1;
    for (let at = element; at; at = at.parentElement) {
      behind.unshift([getComputedStyle(at).backgroundColor]);
      alpha *= getComputedStyle(at).opacity;
    }
    const box = element.closest("svg g")?.querySelector("rect");
    if (box) behind.push([getComputedStyle(box).fill]);
    const pair = [luminance(behind), luminance([...behind, [colour, alpha]])];
    const ratio = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    result.measured++;
    if (alpha > 0 && ratio < least) result.failures.push(`${name}: ${ratio.toFixed(2)}`);
  }

  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement: parent } = walker.currentNode;
    const style = getComputedStyle(parent);
    const colour = parent.closest("svg") ? style.fill : style.color;
    if (data.trim()) measure(parent, `${parent.className} "${data}"`, colour);
  }
  for (const input of document.querySelectorAll("input[placeholder]")) {
    measure(input, input.placeholder, getComputedStyle(input, "::placeholder").color);
    measure(input, `edge of ${input.placeholder}`, getComputedStyle(input).borderTopColor, 3);
  }
  return result;
}

/** Runs in the page. Adds a badge of every colour in each place that has badges. */
function addAllBadges() {
  const tints = "stopped shade1 shade2 shade3 hit running fault lost ended released".split(" ");
  for (const selector of [".group:not(.out)", ".group.out", ".standing .cm-gutterElement"]) {
    const place = [...document.querySelectorAll(selector)].at(-1);
    for (const tint of tints)
      place.append(
        Object.assign(document.createElement("span"), {
          className: `badge ${tint}`,
          textContent: tint,
        }),
      );
  }
  const line = document.querySelector(".cm-content");
  for (const tint of tints) {
    const row = Object.assign(document.createElement("div"), { className: `tint ${tint}` });
    for (const name of "keyword type number string comment callee".split(" "))
      row.append(
        Object.assign(document.createElement("span"), {
          className: name,
          textContent: `${name} on ${tint}`,
        }),
      );
    line.closest(".editor").append(row);
  }
}

/** Runs in the page. Returns the contrast of the number in the rank grid's cell `rank`. */
function measureCell(canvas, rank) {
  const card = getComputedStyle(canvas.closest("section")).backgroundColor;
  const context = new OffscreenCanvas(20, 20).getContext("2d");
  context.fillStyle = card;
  context.fillRect(0, 0, 20, 20);
  context.drawImage(canvas, -(36 * rank + 6), -6);
  const { data } = context.getImageData(0, 0, 20, 20);
  const linear = (byte) =>
    byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4;
  const all = Array.from({ length: 400 }, (_, pixel) =>
    [0.2126, 0.7152, 0.0722].reduce(
      (sum, weight, at) => sum + weight * linear(data[4 * pixel + at]),
      0.05,
    ),
  );
  return Math.max(...all) / Math.min(...all);
}

module.exports = { measureContrast, addAllBadges, measureCell };
