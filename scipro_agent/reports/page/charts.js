// Score against noise, rung, resolution and cost. A model has one colour all over the page.

const MOST_LINES = 6;

function colourOf({ model, mode }) {
  if (mode === "baseline") return model.startsWith("baseline/guess") ? "#98a1ab" : "var(--ink)";
  return data("colours")[model];
}

function acrossAxis(chart) {
  if (chart.log) {
    const logs = chart.series.flatMap((series) => series.points.map(([cost]) => Math.log10(cost)));
    const low = Math.floor(Math.min(...logs) - 0.05);
    const high = Math.ceil(Math.max(...logs) + 0.05);
    const powers = Array.from({ length: high - low + 1 }, (_, i) => low + i);
    return { low, high, label: chart.axis, ticks: powers.map((power) => [power, `$${Number(`1e${power}`)}`]) };
  }
  const [low, high] = [chart.ticks[0][0], chart.ticks.at(-1)[0]];
  const margin = (high - low) / 20;
  return { low: low - margin, high: high + margin, label: chart.axis, ticks: chart.ticks };
}

function drawChart(chart, top) {
  const across = acrossAxis(chart);
  const { root, x, y, line } = plot(440, 300, across, { low: 0, high: top, label: "score" }, chart.title);
  const placed = (series) => series.points.map(([at, score]) => [chart.log ? Math.log10(at) : at, score]);
  const group = (series, kind, ...children) =>
    svg("g", { class: `series ${kind}`, style: `--colour: ${colourOf(series)}`, "data-model": series.model }, ...children);
  for (const series of chart.log ? chart.series.filter(({ mode }) => mode === "sandbox") : []) {
    const text = chart.series.find(({ model, mode }) => model === series.model && mode === "text");
    if (text) root.append(group(series, "link", svg("path", { d: line([...placed(text), ...placed(series)]) })));
  }
  for (const series of chart.series) {
    const path = "level" in series ? [across.low, across.high].map((end) => [end, series.level]) : placed(series);
    const dots = placed(series).map(([at, score]) =>
      svg("circle", { cx: x(at), cy: y(score), r: chart.log ? 6 : 4 }, svg("title", {}, `${series.name}: ${score.toFixed(3)}`)),
    );
    root.append(group(series, series.mode, svg("path", { d: line(path) }), dots));
  }
  return root;
}

/** Pointing at a name picks its lines out, and choosing it keeps them so. */
function legendOf(holder, allSeries, chosen) {
  const pickOut = (models) => {
    for (const node of holder.querySelectorAll(".series")) {
      node.classList.toggle("faded", models.size > 0 && !models.has(node.dataset.model));
    }
  };
  const buttons = [...new Map(allSeries.map((series) => [series.model, series]))].map(([model, series]) => {
    const button = html("button", { style: `--colour: ${colourOf(series)}`, "aria-pressed": chosen.has(model) }, model);
    button.onpointerenter = () => pickOut(new Set([...chosen, model]));
    button.onpointerleave = () => pickOut(chosen);
    button.onclick = () => {
      if (!chosen.delete(model)) chosen.add(model);
      button.setAttribute("aria-pressed", chosen.has(model));
      pickOut(chosen);
    };
    return button;
  });
  pickOut(chosen);
  return html("div", { class: "legend" }, buttons);
}

for (const holder of document.querySelectorAll(".charts")) {
  const charts = JSON.parse(holder.dataset.charts);
  const allSeries = charts.flatMap((chart) => chart.series);
  const scores = allSeries.flatMap((series) => [series.level ?? 0, ...series.points.map(([, score]) => score)]);
  const top = Math.ceil(10 * Math.max(0.1, ...scores)) / 10;
  // Of many lines, only the baselines and the best few are drawn strongly until others are chosen.
  const mean = ({ points }) => points.reduce((sum, [, score]) => sum + score, 0) / (points.length || 1);
  const [baselines, others] = [true, false].map((is) => charts[0].series.filter(({ mode }) => (mode === "baseline") === is));
  const best = [...new Set(others.sort((a, b) => mean(b) - mean(a)).map(({ model }) => model))].slice(0, 2);
  const isCrowded = others.length > MOST_LINES && !charts[0].log;
  const chosen = new Set(isCrowded ? [...baselines.map(({ model }) => model), ...best] : []);
  const advice = isCrowded ? "The best two are picked out; choose names to change that." : "Choose a name to pick it out.";
  holder.append(...charts.map((chart) => drawChart(chart, top)));
  holder.append(
    legendOf(holder, allSeries, chosen),
    html("p", { class: "note" }, `Solid: sandbox. Hollow and dashed: text or image. Dotted: baselines. ${advice}`),
  );
}
