// The charts, as plotly figures. Each takes what is shown, and the words after its name in `data-chart`.
// A point's `customdata` is the place in the report that a click on it leads to.

const [BLUE, SKY, ORANGE, GREY, PALE, INK] = ["#0072b2", "#56b4e9", "#e69f00", "#888888", "#c3c8cd", "#1f2328"];
const CALLS = { sensitive: [BLUE, "circle"], ambiguous: [GREY, "diamond"], resistant: [ORANGE, "square"] };
const DASHED = { color: GREY, width: 1, dash: "dash" };
const PRINTED_WIDTH = 690; // in pixels, on A4
const FIRST_DRUGS = 12;

/** Plotly reads tags and entities in labels. It reads entities again on export, so a joiner breaks them up. */
const literal = (text) => text.replace(/&(?=[#\w]+;)/g, "&\u2060").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most = 22) => {
  const letters = [...text];
  return literal(letters.length > most ? `${letters.slice(0, most - 7).join("")}…${letters.slice(-6).join("")}` : text);
};
const titled = (text, rest = {}) => ({ title: { text, standoff: 8 }, ...rest });
const places = (rows) => rows.map((_, place) => place);
const namedRows = (names) => ({
  tickvals: places(names), ticktext: names, range: [names.length - 0.5, -0.5], showgrid: false, showline: false,
});
const toDrug = (drug, method) => ({ section: "drug", drug: drug.name, ...(method && { method: method.name }) });
const across = (axis, at, line) =>
  axis === "x"
    ? { type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line }
    : { type: "line", y0: at, y1: at, xref: "paper", x0: 0, x1: 1, line };
const diagonal = ([low, high]) => ({ mode: "lines", x: [low, high], y: [low, high], line: DASHED, hoverinfo: "skip" });

function extent(values) {
  const finite = values.filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((pick) => finite.reduce((a, b) => pick(a, b), finite[0] ?? 0));
  const margin = 0.05 * (high - low) || 0.5;
  return [low - margin, high + margin];
}

/** For values in the readers' units, between two responses. */
function responseAxis(what, range) {
  const axis = titled(`${what}${data.units.name}${data.units.bracketed}`, { range });
  if (!data.isLogDose) return axis;
  const decades = range.map((end) => end / Math.LN10);
  const span = decades[1] - decades[0];
  const dtick = span > 2.2 ? Math.ceil(span / 7) : span > 0.8 ? "D2" : undefined;
  return { ...axis, type: "log", range: decades, dtick, tickformat: ",.3~r", minorloglabels: "complete" };
}

/** A row of dots with its mean for each of `strips`: { name, method, score }. */
function dotStrips(strips, xaxis, format) {
  const traces = strips.flatMap(({ method, score }, row) => {
    const drugs = method.drugs.filter((drug) => score in drug.scores);
    const x = drugs.map((drug) => drug.scores[score]);
    const mean = x.reduce((sum, value) => sum + value, 0) / x.length;
    const dots = {
      x,
      y: x.map((_, index) => row + 0.55 * (((0.618 * index + 0.5) % 1) - 0.5)), // spread evenly
      marker: { color: BLUE, opacity: 0.55, size: 7 },
      hovertext: drugs.map((drug, index) => `${literal(drug.name)}: ${format(x[index])}`),
      customdata: drugs.map((drug) => toDrug(drug, method)),
    };
    const line = { mode: "lines", x: [mean, mean], y: [row - 0.36, row + 0.36], line: { color: INK, width: 2.5 } };
    return [dots, { ...line, hovertext: `average: ${format(mean)}` }];
  });
  return { traces, xaxis, yaxis: namedRows(strips.map(({ name }) => name)) };
}

const CHARTS = {
  overview({ method }, _, width) {
    const drugs = method.drugs.filter((drug) => "pcc" in drug.scores).sort((a, b) => b.scores.pcc - a.scores.pcc);
    const trace = (name, score, isIncluded, look) => {
      const scored = drugs.filter((drug) => score in drug.scores && isIncluded(drug));
      return {
        name,
        x: scored.map((drug) => drugs.indexOf(drug)),
        y: scored.map((drug) => drug.scores[score]),
        hovertext: scored.map((drug) => `${literal(drug.name)}: ${drug.scores[score].toFixed(2)}`),
        customdata: scored.map((drug) => toDrug(drug)),
        ...look,
      };
    };
    const room = (width - 60) / drugs.length;
    const isCrowded = room < 12;
    const barWidth = isCrowded ? 1 : Math.min(0.75, 70 / room);
    const bars = (color) => ({ type: "bar", width: barWidth, marker: { color, line: { width: 0 } } });
    const dot = isCrowded ? { color: INK, size: 4 } : { color: ORANGE, size: 9, line: { color: "white", width: 1 } };
    const ticktext = drugs.map((drug) => shortened(drug.name));
    const names = { tickvals: places(drugs), ticktext, tickangle: room > 110 ? 0 : room > 22 ? -40 : -90 };
    const unnamed = titled(`${drugs.length} drugs, best first`, { showticklabels: false });
    const lowest = Math.min(0, ...drugs.map((drug) => drug.scores.pcc - 0.05));
    return {
      traces: [
        trace("the model", "pcc", (drug) => !isUseless(drug), bars(isCrowded ? SKY : BLUE)),
        trace("not clearly better than the average", "pcc", isUseless, bars(PALE)),
        trace("from the tissue alone", "tissue_mean_pcc", () => true, { marker: dot }),
      ],
      xaxis: { ...(isCrowded ? unnamed : names), showgrid: false, range: [-0.7, drugs.length - 0.3] },
      yaxis: titled("Correlation", { range: [lowest, 1.01], zeroline: true }),
      barmode: "overlay",
    };
  },

  /** The chosen drug or, without a legend, the method's drug at this place. */
  drug({ method, drug: chosen }, place) {
    const drug = method.drugs[place] ?? chosen;
    const answers = data.samples.map((_, sample) => answer(method, sample, drug));
    const points = answers.filter((row) => !isNaN(row.truth + row.prediction));
    const range = extent([...points.flatMap((row) => [row.truth, row.prediction]), ...drug.thresholds]);
    const marks = Object.entries(CALLS).map(([call, [color, symbol]]) => {
      const called = points.filter((row) => row.class === call).sort((a, b) => b.covered - a.covered);
      return {
        name: `called ${call}`,
        x: called.map((row) => inUnits(row.truth)),
        y: called.map((row) => inUnits(row.prediction)),
        marker: { color, opacity: 0.75, size: place ? 5 : 7, symbol: called.map((row) => symbol + (row.covered ? "" : "-open")) },
        hovertext: called.map(
          (row) =>
            `${literal(sampleName(row.sample))}<br>measured ${measured(row)}${data.units.suffix}<br>` +
            `predicted ${written(row.prediction)} (${written(row.lower)} to ${written(row.upper)})`,
        ),
        customdata: called.map((row) => ({ section: "sample", sample: data.samples[row.sample] })),
      };
    });
    const dotted = { color: INK, width: 1, dash: "dot" };
    return {
      traces: [diagonal(range.map(inUnits)), ...marks],
      xaxis: responseAxis("Measured ", range),
      yaxis: responseAxis("Predicted ", range),
      shapes: drug.thresholds.flatMap((at) => ["x", "y"].map((axis) => across(axis, inUnits(at), dotted))),
      ...(place && { showlegend: false }),
    };
  },

  sample(shown, _, width) {
    const rows = rankedAnswers(shown).slice(0, FIRST_DRUGS);
    const range = extent(rows.flatMap((row) => [row.lower, row.upper, row.prediction, row.truth, row.threshold]));
    const within = (response) => inUnits(Math.min(Math.max(response, range[0]), range[1])); // an end may be infinite
    const intervals = (name, isListed, color) => {
      const group = rows.filter((row) => row.isListed === isListed);
      const x = group.flatMap((row) => [within(row.lower), within(row.upper), null]);
      const y = group.flatMap((row) => [rows.indexOf(row), rows.indexOf(row), null]);
      return { name, mode: "lines", x, y, line: { color, width: 9 }, hoverinfo: "skip" };
    };
    const marks = (name, column, marker) => ({
      name,
      marker,
      x: rows.map((row) => inUnits(row[column])),
      y: places(rows),
      hovertext: rows.map((row) => `${literal(row.drug.name)}, ${name}: ${written(row[column])}${data.units.suffix}`),
      customdata: rows.map((row) => toDrug(row.drug)),
    });
    return {
      traces: [
        intervals("interval, listed", true, "#9cc9e4"),
        intervals("interval, not listed", false, "#dde1e5"),
        marks("predicted", "prediction", { color: BLUE, size: 9 }),
        marks("threshold", "threshold", { symbol: "line-ns", size: 12, line: { color: ORANGE, width: 2.5 } }),
        marks("measured", "truth", { symbol: "x-thin", size: 8, line: { color: INK, width: 1.8 } }),
      ],
      xaxis: responseAxis("", range),
      yaxis: namedRows(rows.map((row) => shortened(row.drug.name, width < 500 ? 14 : 30))),
    };
  },

  methods(_, score) {
    const strips = data.methods.map((method) => ({ name: shortened(method.name, 24), method, score }));
    return dotStrips(strips, titled(data.labels[score]), (value) => value.toFixed(2));
  },

  coverage({ method }) {
    const strips = ["coverage", "set_coverage"].map((score) => ({ name: data.labels[score], method, score }));
    const xaxis = titled(`Share of the samples; the aim is ${percent(data.target)}`, { tickformat: ".0%" });
    return { ...dotStrips(strips, xaxis, percent), shapes: [across("x", data.target, DASHED)] };
  },

  reliability({ method: { bins } }) {
    const most = Math.max(...bins.map((bin) => bin.pairs));
    const dots = {
      mode: "lines+markers",
      x: bins.map((bin) => bin.probability),
      y: bins.map((bin) => bin.observed),
      line: { color: BLUE, width: 1 },
      marker: { color: BLUE, opacity: 1, size: bins.map((bin) => 5 + 15 * Math.sqrt(bin.pairs / most)) },
      hovertext: bins.map((bin) => `${bin.pairs} cases: said ${percent(bin.probability)}, ${percent(bin.observed)} worked`),
    };
    const axis = { range: [-0.05, 1.05], tickformat: ".0%" };
    return {
      traces: [diagonal([0, 1]), dots],
      xaxis: titled("Predicted chance that the drug works", axis),
      yaxis: titled("Share that did work", axis),
    };
  },

  pairs({ method }, score) {
    const drugs = method.drugs.filter((drug) => score in drug.scores && "pcc" in drug.scores);
    const [x, y] = [score, "pcc"].map((name) => drugs.map((drug) => drug.scores[name]));
    const dots = { x, y, marker: { color: BLUE, opacity: 0.65, size: 8 }, customdata: drugs.map((drug) => toDrug(drug)) };
    const range = extent([...x, ...y]);
    return {
      traces: [diagonal(range), { ...dots, hovertext: drugs.map((drug) => literal(drug.name)) }],
      xaxis: titled(data.labels[score], { range }),
      yaxis: titled("The model's correlation", { range }),
    };
  },
};

function figureOf(holder, width) {
  const [kind, detail] = holder.dataset.chart.split(" ");
  const { traces, xaxis, yaxis, ...rest } = CHARTS[kind](shown, detail, width);
  const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "#e8ebee", linecolor: GREY };
  return {
    data: traces
      .filter((trace) => trace.x.length)
      .map((trace) => ({ mode: "markers", hoverinfo: "text", showlegend: "name" in trace, ...trace })),
    layout: {
      width,
      height: parseInt(holder.style.height),
      margin: { l: 10, r: 15, t: 10, b: 10 },
      font: { family: "Helvetica, Arial, sans-serif", size: width < 400 || width === PRINTED_WIDTH ? 11 : 13, color: INK },
      showlegend: traces.some((trace) => trace.name),
      legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      hovermode: "closest",
      dragmode: false,
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...rest,
    },
    config: { displayModeBar: false },
  };
}

const drawnWidths = new WeakMap(); // of the charts that are up to date

function drawChart(holder, width) {
  if (drawnWidths.get(holder) === width) return;
  const isNew = !holder.data;
  Plotly.react(holder, figureOf(holder, width));
  if (isNew) holder.on("plotly_click", ({ points: [{ customdata }] }) => customdata && go(customdata));
  drawnWidths.set(holder, width);
}

let nextChart;

/** Those in view at once, and the others one by one in the pauses, so that the page answers quickly. */
function drawCharts() {
  clearTimeout(nextChart);
  if (!shown.method || matchMedia("print").matches) return;
  const stale = findAll(".chart").filter((holder) => drawnWidths.get(holder) !== holder.clientWidth);
  const inView = stale.filter((holder) => {
    const { top, bottom } = holder.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  for (const holder of inView) drawChart(holder, holder.clientWidth);
  const later = stale.find((holder) => !inView.includes(holder));
  if (later) nextChart = setTimeout(() => (drawChart(later, later.clientWidth), drawCharts()), 100);
}

function saveChart(format) {
  return (holder, name) => {
    const figure = figureOf(holder, Math.max(holder.clientWidth, 560));
    const { width, height } = figure.layout;
    const title = { text: literal(`${name} (${shown.method.name})`), font: { size: 14 }, y: 1, yanchor: "top", pad: { t: 12 } };
    Object.assign(figure.layout, { title, margin: { ...figure.layout.margin, t: 75 } });
    const scale = format === "png" ? 3 : 1;
    Plotly.downloadImage(figure, { format, width, height: height + 50, scale, filename: fileName(name) });
  };
}
SAVERS[".chart"] = { SVG: saveChart("svg"), PNG: saveChart("png") };

for (const event of ["scroll", "resize", "afterprint"]) {
  addEventListener(event, () => requestAnimationFrame(drawCharts));
}
addEventListener("beforeprint", () => {
  clearTimeout(nextChart);
  for (const holder of findAll(".chart")) {
    const columns = holder.closest(".multiples") ? 4 : holder.closest(".panels") ? 2 : 1;
    drawChart(holder, columns > 1 ? PRINTED_WIDTH / columns - 10 : PRINTED_WIDTH);
  }
});
