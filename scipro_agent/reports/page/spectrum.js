// The test dataset, with the truth and the answer drawn over it.

/** The axis that holds these values and, for the centres of pixels, half a pixel more each way. */
function axisOf(values, label, arePixels) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const margin = high > low ? (high - low) / (arePixels ? 2 * (values.length - 1) : 40) : 0.5;
  return { low: low - margin, high: high + margin, label };
}

/** A line of this slope over the upper half, laid through the band's top rows. */
function tangent({ y, ridge }, slope) {
  const intercepts = y.map((energy, row) => ridge[row] - energy / slope).slice(-Math.ceil(y.length / 6));
  const intercept = intercepts.sort((a, b) => a - b)[intercepts.length >> 1];
  return [y[y.length >> 1], y.at(-1)].map((energy) => [intercept + energy / slope, energy]);
}

/** The lines that show these numbers: none, where they have no place in the picture. */
function linesOf(spectrum, given, across, up) {
  const { x, y, ridge, image } = spectrum;
  const numbers = given.map((number) => number ?? NaN);
  const level = (at) => [[across.low, at], [across.high, at]];
  const upright = (at) => [[at, up.low], [at, up.high]];
  const atEnergy = image ? level : upright; // A curve has its energies across.
  switch (spectrum.drawnAs) {
    case "row_positions":
      return numbers.map(atEnergy);
    case "column_positions":
      return image ? numbers.map(upright) : [];
    case "gap":
      return numbers.flatMap((gap) => [atEnergy(gap), atEnergy(-gap)]);
    case "per_row":
      return [y.map((energy, row) => [numbers[row], energy])];
    case "per_column":
      return [x.map((momentum, column) => [momentum, numbers[column]])];
    case "width":
      return ridge ? [-1, 1].map((side) => y.map((energy, row) => [ridge[row] + side * numbers[row], energy])) : [];
    case "slope":
      return ridge ? [tangent(spectrum, numbers[0])] : [];
    default:
      return [];
  }
}

function spectrumFigure(spectrum, { truth, answer }) {
  const { x, y, labels, image } = spectrum;
  const [across, up] = [axisOf(x, labels[0], image), axisOf(y, labels[1], image)];
  const { root, box, line } = plot(512, 420, across, up);
  const data = image
    ? svg("image", { ...box, href: image, preserveAspectRatio: "none" })
    : svg("path", { class: "curve", d: line(x.map((at, i) => [at, y[i]])) });
  const overlays = Object.entries({ truth, answer }).map(([name, numbers]) => [name, linesOf(spectrum, numbers ?? [], across, up)]);
  const paths = overlays.map(([name, lines]) => svg("path", { class: name, d: lines.map(line).join("") }));
  // An inner svg clips what it holds to its own box.
  root.append(svg("svg", { ...box, viewBox: `${box.x} ${box.y} ${box.width} ${box.height}` }, data, paths));
  return html("figure", {}, root, html("figcaption", { class: "note" }, captionOf(spectrum, overlays, answer, across, up)));
}

function captionOf(spectrum, [[, truthLines], [, answerLines]], answer, across, up) {
  if (!truthLines.length) return "The test dataset. This kind of answer has no place in it.";
  const within = (value, axis) => value >= axis.low && value <= axis.high;
  const visible = answerLines.flat().some(([x, y]) => within(x, across) && within(y, up));
  return [
    html("span", { class: "key-truth" }, "truth"),
    answer && html("span", { class: "key-answer" }, visible ? "answer" : "answer, outside the picture"),
    spectrum.ridge ? ". Both are laid along the brightest path." : null,
  ];
}
