// Filling the page with the chosen method, drug and sample.

const sectionsOf = new Map(findAll("template[data-method]").map((node) => [node.dataset.method, [...node.content.children]]));
sectionsOf.set(packs.opening, findAll("main > section"));
const prepared = new Set();
let shown = {};

function showMethod({ method }) {
  find("main").replaceChildren(...sectionsOf.get(method.name));
  if (prepared.has(method)) return;
  prepared.add(method);
  const drugs = method.drugs.map((drug) => drug.name).sort(byName);
  find("#drug-choice").append(...drugs.map((name) => new Option(name, name)));
  find("#sample-choice").append(...data.samples.map((id, sample) => new Option(sampleName(sample), id)));
  findAll("table.sortable").forEach(makeSortable);
}

function showDrug({ method, drug }) {
  for (const row of findAll("[data-drug]")) row.classList.toggle("current", method.drugs[row.dataset.drug] === drug);
  for (const chart of findAll("#drug .js-plotly-plot")) Plotly.purge(chart);
  find("#drug-details").innerHTML = drug.markup; // from drug_details.html
}

const badge = (flag) => html("span", { class: `flag ${flag}`, title: data.meanings[flag] }, plain(flag));
const flagsOf = (row) => row.flags?.split("|").filter((flag) => data.sampleFlags.includes(flag)) ?? [];
const textCell = (text) => html("td", { class: "text" }, text || "–");
const numberCell = (value, text = value) => html("td", { "data-value": isNaN(value) ? "" : +value.toPrecision(4) }, text);
const responseCell = (response) => numberCell(inUnits(response), written(response));

function rankedRow(row, method) {
  const link = html("a", { href: addressOf(toDrug(row.drug, method)) }, row.drug.name);
  const badges = [...row.drug.flags, ...flagsOf(row)].flatMap((flag) => [" ", badge(flag)]);
  return html(
    "tr",
    { class: isUseless(row.drug) ? "useless" : row.isListed ? "current" : "" },
    numberCell(row.rank),
    html("th", { class: "name" }, link),
    textCell(row.isListed ? "yes" : "no"),
    ...("probability" in row ? [numberCell(row.probability, percent(row.probability))] : []),
    ...[row.prediction, row.lower, row.upper, row.threshold].map(responseCell),
    numberCell(row.percentile),
    textCell(row.set.replace("resistant|sensitive", "either").replaceAll("|", " or ")),
    row.bound ? html("td", {}, measured(row)) : responseCell(row.truth),
    textCell(row.true_class),
    html("td", { class: "text flags" }, ...badges),
  );
}

function outcomeOf(listed) {
  if (!listed.length) return "No drug is listed for this sample.";
  const tested = listed.filter((row) => row.true_class);
  const worked = tested.filter((row) => row.true_class === "sensitive").length;
  const count = `${listed.length} ${listed.length === 1 ? "drug is" : "drugs are"} listed for this sample.`;
  return tested.length ? `${count} In the test, ${worked} of ${tested.length} worked.` : count;
}

function showSample({ method, sample, by }) {
  const [ranked, name] = [rankedAnswers({ method, sample, by }), sampleName(sample)];
  const flags = new Set(method.drugs.flatMap((drug) => flagsOf(answer(method, sample, drug))));
  const warning = (flag) => html("p", { class: "warning" }, badge(flag), ` ${data.meanings[flag]}.`);
  find("#sample-name").textContent = `Sample ${name}`;
  find("#sample-flags").replaceChildren(...[...flags].map(warning));
  find("#sample-outcome").textContent = outcomeOf(ranked.filter((row) => row.isListed));
  find("#sample-drugs caption span").textContent = `Drugs for ${name}, ranked by ${by}`;
  find("#sample-drugs tbody").replaceChildren(...ranked.map((row) => rankedRow(row, method)));
  drawnWidths.delete(find("#sample .chart"));
  find("#sample figure").dataset.name = `First drugs for ${data.samples[sample]}`;
  find("#sample .table").dataset.name = `Drugs for ${data.samples[sample]}`;
}

/** Brings the page in line with `wanted`, and redraws only what differs. */
function show(wanted) {
  const before = shown;
  const changed = (...keys) => ["method", ...keys].some((key) => wanted[key] !== before[key]);
  shown = wanted;
  if (changed()) showMethod(shown);
  if (changed("find", "hide")) searchDrugs(shown);
  if (changed("drug")) showDrug(shown);
  if (changed("sample", "by")) showSample(shown);
  offerDownloads(document);
}
