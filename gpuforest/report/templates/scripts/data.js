// The study's results, from what page_data.py packs.

const packs = JSON.parse(find("#data").textContent);
const data = await unpacked(packs.shared).json();
const arrayOf = async (text, Type) => new Type(await unpacked(text).arrayBuffer());
const truths = await arrayOf(packs.truth, Float32Array);
document.head.append(html("script", {}, await unpacked(packs.library).text()));

async function arraysOf(texts, Type) {
  const pairs = Object.entries(texts).map(async ([name, text]) => [name, await arrayOf(text, Type)]);
  return Object.fromEntries(await Promise.all(pairs));
}

/** Gives a method its `cells`, which are arrays of samples by drugs. */
async function unpackMethod(method) {
  const { numbers, outcomes, outcomeOf, ranks } = packs.cells[data.methods.indexOf(method)];
  method.cells ??= {
    numbers: { ...(await arraysOf(numbers, Float32Array)), truth: truths },
    outcomes,
    outcomeOf: await arrayOf(outcomeOf, Int16Array),
    ranks: await arraysOf(ranks, Int16Array),
  };
}

const columnOf = new Map(data.drugs.map((name, column) => [name, column]));

/** `sample` is a place in `data.samples`, and `drug` is one of the method's. */
function answer({ cells }, sample, drug) {
  const cell = sample * data.drugs.length + columnOf.get(drug.name);
  const row = { sample, drug, cell, ...cells.outcomes[cells.outcomeOf[cell]] };
  for (const name in cells.numbers) row[name] = cells.numbers[name][cell];
  return row;
}

function rankedAnswers({ method, sample, by }) {
  const answers = method.drugs.map((drug) => answer(method, sample, drug));
  for (const row of answers) {
    const signed = method.cells.ranks[by]?.[row.cell] ?? 0;
    Object.assign(row, { rank: Math.abs(signed), isListed: signed > 0 });
  }
  return answers.filter((row) => row.rank).sort((a, b) => a.rank - b.rank);
}

const isUseless = (drug) => drug.flags.includes("no_skill");

function sampleName(sample) {
  const facts = [data.names[sample], data.tissues?.[sample]].filter(Boolean);
  return data.samples[sample] + (facts.length ? ` (${facts.join(", ")})` : "");
}

const inUnits = (response) => (data.isLogDose ? Math.exp(response) : response);
const RESPONSE_FORM = new Intl.NumberFormat("en", { maximumSignificantDigits: data.units.digits });

/** As `Units.written` in words.py does. */
function written(response) {
  const value = data.isShare ? Number(response.toFixed(3)) : inUnits(response);
  return isNaN(value) ? "–" : RESPONSE_FORM.format(value).replace("-", "−");
}

const measured = (row) => ({ at_least: "≥", at_most: "≤" })[row.bound]?.concat(written(row.truth)) ?? written(row.truth);
const percent = (share) => (isNaN(share) ? "–" : `${Math.round(100 * share)}%`);
