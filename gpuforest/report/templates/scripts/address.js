// The address holds all that the reader has chosen, as in "#drug&method=auto&drug=Afatinib". Controls and links only
// change the address, and the page and its controls follow it. So Back, reloading and a copied link all agree.

function choicesIn(hash) {
  const [section, ...pairs] = hash.slice(1).split("&");
  return { ...Object.fromEntries(new URLSearchParams(pairs.join("&"))), section };
}

function addressOf({ section, ...choices }) {
  const pairs = new URLSearchParams(Object.entries(choices).filter(([, value]) => value)).toString();
  return `#${section}${pairs && "&"}${pairs}`;
}

/** What the address asks for. A name that the study lacks gives the default. */
function wanted() {
  const choices = choicesIn(location.hash);
  const named = (things, name) => things.find((thing) => thing.name === name);
  const method = named(data.methods, choices.method) ?? named(data.methods, packs.opening);
  return {
    method,
    drug: named(method.drugs, choices.drug) ?? method.drugs[0],
    sample: Math.max(data.samples.indexOf(choices.sample), 0),
    by: data.orders.includes(choices.by) ? choices.by : data.orders[0],
    find: choices.find ?? "",
    hide: Boolean(choices.hide),
  };
}

function setControls() {
  const values = { ...shown, method: shown.method.name, drug: shown.drug.name, sample: data.samples[shown.sample] };
  for (const control of findAll("[data-state]")) {
    const property = control.type === "checkbox" ? "checked" : "value";
    if (control[property] !== values[control.dataset.state]) control[property] = values[control.dataset.state];
  }
}

async function follow() {
  document.body.ariaBusy = true;
  // The address may change again while a method is unpacked.
  while (!wanted().method.cells) await unpackMethod(wanted().method);
  show(wanted());
  setControls();
  requestAnimationFrame(drawCharts);
  document.body.ariaBusy = false;
}

function goToSection() {
  const section = document.getElementById(choicesIn(location.hash).section);
  section?.scrollIntoView();
  section?.querySelector("h2")?.focus({ preventScroll: true });
}

function choose(changes, replace = false) {
  const address = addressOf({ ...choicesIn(location.hash), ...changes });
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  return follow();
}

const sectionInView = () => findAll("main > section").find((part) => part.getBoundingClientRect().bottom > innerHeight / 3);

/** Back then returns to where the reader was, even if they had scrolled there. */
async function go(changes) {
  history.replaceState(null, "", addressOf({ ...choicesIn(location.hash), section: sectionInView()?.id ?? "" }));
  await choose(changes);
  goToSection();
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(choicesIn(link.getAttribute("href")));
});

async function readControl({ target: control }) {
  const enclosing = control.closest("section");
  const section = (enclosing ?? sectionInView())?.id ?? "summary";
  const value = control.type === "checkbox" ? (control.checked ? "no_skill" : "") : control.value;
  const top = () => document.getElementById(section).getBoundingClientRect().top;
  const before = top();
  await choose({ section, [control.dataset.state]: value }, control.type === "search");
  if (!enclosing) scrollBy(0, top() - before); // another method's sections have other heights
}
addEventListener("input", (event) => event.target.type === "search" && readControl(event));
addEventListener("change", (event) => event.target.type !== "search" && readControl(event));

addEventListener("hashchange", async () => {
  await follow();
  if (sectionInView()?.id !== choicesIn(location.hash).section) goToSection();
});
addEventListener("pageshow", follow); // after the browser has restored the controls

await follow();
goToSection();
