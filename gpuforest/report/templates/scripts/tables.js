// Sorting tables, and searching the table of drugs.

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** A click on a heading sorts by that column, and a second click reverses. Undefined scores stay last. */
function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const isText = heading.matches(".name, .text");
    const text = (row) => row.cells[column].textContent;
    const value = (row) => parseFloat(row.cells[column].dataset.value.replace("inf", "Infinity"));
    heading.replaceChildren(html("button", {}, heading.textContent));
    heading.addEventListener("click", () => {
      const rising = heading.ariaSort ? heading.ariaSort === "descending" : isText;
      const sign = rising ? 1 : -1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = rising ? "ascending" : "descending";
      sortRows(
        table,
        isText
          ? (a, b) => sign * byName(text(a), text(b))
          : (a, b) => Number.isNaN(value(a)) - Number.isNaN(value(b)) || sign * (value(a) - value(b)),
      );
    });
  });
}

const sortRows = ({ tBodies: [body] }, compare) => body.append(...[...body.rows].sort(compare));
const plain = (text) => text.trim().normalize().toLowerCase().replaceAll("_", " ");

/** The drug's name, top genes and flags that hold the text. An exact match stands for all. */
function matchesOf(drug, wanted) {
  const candidates = [
    [drug.name, "its name"],
    ...drug.genes.map((gene, place) => [gene, `${gene} (gene ${place + 1})`]),
    ...drug.flags.map((flag) => [flag, `the warning ${plain(flag)}`]),
  ];
  const partial = candidates.filter(([text]) => plain(text).includes(wanted));
  const exact = partial.filter(([text]) => plain(text) === wanted);
  return { isExact: exact.length > 0, words: (exact.length ? exact : partial).map(([, words]) => words) };
}

function searchDrugs({ method, find: typed, hide }) {
  const [table, wanted] = [find("#drug-table"), plain(typed)];
  const rows = [...table.tBodies[0].rows];
  const exact = new Set();
  for (const row of rows) {
    const drug = method.drugs[row.dataset.drug];
    const { isExact, words } = matchesOf(drug, wanted);
    row.hidden = !words.length || (hide && isUseless(drug));
    if (isExact && !row.hidden) exact.add(row);
    const listed = words.slice(0, 3).join(", ") + (words.length > 3 ? ", …" : "");
    find(".match", row).replaceChildren(...(!wanted ? [] : isExact ? [html("b", {}, listed)] : ["part of ", listed]));
  }
  for (const cell of findAll(".match", table)) cell.hidden = !wanted;
  for (const heading of findAll("[aria-sort]", table)) heading.ariaSort = null;
  sortRows(table, (a, b) => exact.has(b) - exact.has(a) || a.dataset.drug - b.dataset.drug);
  const count = rows.filter((row) => !row.hidden).length;
  const ofSearch = wanted && ` for “${typed.trim()}”: ${exact.size} exact and ${count - exact.size} partial`;
  find("#drug-count").textContent = `Showing ${count} of ${rows.length}${ofSearch}.`;
}
