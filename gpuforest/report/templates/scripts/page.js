// What every page does: downloads, printing and keeping the focus in view.
// Users' text enters a page through the templates, which escape it, or else as text nodes and attribute values.

const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];

function html(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function bytesOf(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
  return new Blob([bytes]);
}

/** What `packed` in page.py wrote, as a Response. */
const unpacked = (text) => new Response(bytesOf(text).stream().pipeThrough(new DecompressionStream("gzip")));

const fileName = (name) => name.replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "").slice(0, 60);

function save(blob, name, ending) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: `${fileName(name)}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

/** As in the commands' tables, text that a spreadsheet would run as a formula gets an apostrophe in front. */
function csvField(cell) {
  if ("value" in cell.dataset) return cell.dataset.value;
  const text = cell.textContent.trim().replace(/\s*\n\s*|\u00a0/g, " ").replace(/^(?![-+]\d*\.?\d+$)[-+=@]/, "'$&");
  return `"${text.replaceAll('"', '""')}"`;
}

function csvOf(table) {
  const shown = (nodes) => [...nodes].filter((node) => !node.matches("[hidden], .strip"));
  const lines = shown(table.rows).map((row) => `${shown(row.cells).map(csvField).join(",")}\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" }); // the mark tells Excel that this is UTF-8
}

/** For the content of a table or figure, a function for each format that saves it under a name. */
const SAVERS = {
  table: { CSV: (table, name) => save(csvOf(table), name, "csv") },
  img: { SVG: (image, name) => save(bytesOf(image.src.split(",")[1]), name, "svg") },
};

function offerDownloads(root) {
  for (const holder of findAll("[data-name]:not(:has(> .downloads))", root)) {
    const [selector, formats] = Object.entries(SAVERS).find(([candidate]) => find(candidate, holder));
    const buttons = Object.entries(formats).map(([format, saver]) => {
      const button = html("button", {}, `Download ${format}`);
      button.addEventListener("click", () => saver(find(selector, holder), holder.dataset.name));
      return button;
    });
    holder.append(html("div", { class: "downloads" }, ...buttons));
  }
}

// Browsers leave a focused element where it is if any of it shows, even from under a sticky heading.
addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

addEventListener("beforeprint", () => {
  const closed = findAll("details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
