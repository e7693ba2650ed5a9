// The test dataset with the truth and the answer: over it, or beside it where they have no place.

/** The axis that holds these values and, for the centres of pixels, half a pixel more each way. */
function axisOf(values, label, arePixels) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b), known[0] ?? 0));
  const margin = high > low ? (high - low) / (arePixels ? 2 * (values.length - 1) : 40) : 0.5;
  return { low: low - margin, high: high + margin, label };
}

const pointsOf = ([xs, ys]) => xs.map((x, index) => [x, ys[index]]);

/** A plot of an image or a curve. `marks` holds the lines, each [xs, ys], of the truth and the answer. */
function figureOf(height, across, up, { image, curve }, marks, remark) {
  const { root, box, line } = plot(512, height, across, up);
  const path = (name, lines) => svg("path", { class: lines.length > 20 ? `${name} fine` : name, d: lines.map(pointsOf).map(line).join("") });
  const drawn = [
    image ? svg("image", { ...box, href: image, preserveAspectRatio: "none" }) : null,
    curve ? path("curve", [curve]) : null,
    ...Object.entries(marks ?? {}).map(([name, lines]) => path(name, lines ?? [])),
  ];
  // An inner svg clips what it holds to its own box.
  root.append(svg("svg", { ...box, viewBox: `${box.x} ${box.y} ${box.width} ${box.height}` }, drawn));
  return html("figure", {}, root, html("figcaption", { class: "note" }, marks ? keyOf(marks, across, up) : null, remark));
}

function keyOf({ answer }, across, up) {
  const within = (value, axis) => Number.isFinite(value) && Math.abs(2 * value - axis.low - axis.high) <= 1.01 * (axis.high - axis.low);
  const visible = answer?.flatMap(pointsOf).some(([x, y]) => within(x, across) && within(y, up));
  return [
    html("span", { class: "key-truth" }, "truth"),
    answer && html("span", { class: "key-answer" }, visible ? "answer" : "answer, outside the picture"),
  ];
}

/** An axis around the truth. It takes the answer in too, unless that would shrink the rest to a dot. */
function valueAxis({ truth, answer, gamma, unit }) {
  const around = truth.flatMap((value) => (value === null ? [] : [value - 4 * gamma, value + 4 * gamma]));
  const { low, high } = axisOf(around);
  const near = (answer ?? []).filter((value) => value !== null && Math.abs(value - (low + high) / 2) < 25 * (high - low));
  return axisOf([...around, ...near], unit ? `value (${unit})` : "value");
}

/** Single numbers, on the curve of the score that each value would get. */
function scoreFigure(detail) {
  const { truth, answer, gamma } = detail;
  const [across, known] = [valueAxis(detail), truth.filter(Number.isFinite)];
  const even = Array.from({ length: 401 }, (_, i) => across.low + (i / 400) * (across.high - across.low));
  const xs = [...even, ...known].sort((a, b) => a - b);
  const curve = [xs, xs.map((x) => Math.max(...known.map((value) => 1 / (1 + ((x - value) / gamma) ** 2))))];
  const uprights = (numbers) => numbers && numbers.map((x) => [[x, x], [0, 1]]);
  const marks = { truth: uprights(truth), answer: uprights(answer) };
  return figureOf(190, across, { low: 0, high: 1, label: "score" }, { curve }, marks, ". The curve is the score at each value.");
}

/** An array, against the axis that it runs along. */
function arrayFigure({ x, y, labels, image }, detail) {
  const [positions, label] = image && detail.form === "per_row" ? [y, labels[1]] : [x, labels[0]];
  // A long curve has been thinned, so its points are counted instead.
  const whole = positions.length === detail.truth.length;
  const xs = whole ? positions : detail.truth.map((_, index) => index + 1);
  const marks = { truth: [[xs, detail.truth]], answer: detail.answer && [[xs, detail.answer]] };
  return figureOf(240, axisOf(xs, whole ? label : "point"), valueAxis(detail), {}, marks, null);
}

function spectrumFigures(spectrum, detail) {
  const { x, y, labels, image } = spectrum;
  const { truth, answer, drawnAs, form } = detail;
  const dataset = (marks, remark) =>
    figureOf(420, axisOf(x, labels[0], image), axisOf(y, labels[1], image), image ? { image } : { curve: [x, y] }, marks, remark);
  if (!truth) return [dataset(null, "The test dataset.")];
  if (drawnAs === "none") {
    return [dataset(null, "The test dataset."), form.startsWith("per_") ? arrayFigure(spectrum, detail) : scoreFigure(detail)];
  }
  return [dataset({ truth, answer }, ["width", "slope"].includes(drawnAs) ? ". Laid along the brightest path." : null)];
}
