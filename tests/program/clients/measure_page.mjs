// Runs in a browser, on a page that shows report.html in frames of several widths. It replaces that
// page's text with what it measured, as JSON.
/* global document, window, NodeFilter */

/** @param {Document} page */
function boxesOfText(page) {
  const boxes = [];
  const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode.textContent.trim();
    if (!text) continue;
    const range = page.createRange();
    range.selectNodeContents(texts.currentNode);
    // What is scrolled out of a box covers nothing.
    const frame = texts.currentNode.parentElement.closest("pre, body").getBoundingClientRect();
    for (const box of range.getClientRects()) {
      if (box.bottom <= frame.bottom + 1) boxes.push({ text, box });
    }
  }
  return boxes;
}

/** @param {DOMRect} a @param {DOMRect} b */
function overlap(a, b) {
  return Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
}

/** @param {HTMLIFrameElement} frame */
function measure(frame) {
  const page = frame.contentDocument;
  for (const details of page.querySelectorAll("details")) details.open = true;
  const boxes = boxesOfText(page);
  const root = page.documentElement;
  return {
    sideways: root.scrollWidth - root.clientWidth,
    overlaps: boxes.flatMap((one, index) =>
      boxes.slice(0, index).filter((other) => overlap(one.box, other.box))
        .map((other) => [one.text, other.text])),
    tags: [...new Set([...page.querySelectorAll("*")].map((element) => element.localName))],
    targets: [...page.links].map((link) => page.querySelector(link.hash)?.localName),
    text: page.body.innerText,
  };
}

window.addEventListener("load", () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
});
