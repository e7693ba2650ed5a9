// The page's data, and making elements and axes. Text enters these as a text node, never as markup.

const parsed = {};
const data = (name) => (parsed[name] ??= JSON.parse(document.getElementById(`data-${name}`).textContent));

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Round values between two ends, each with its label. */
function ticksBetween(low, high) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  const values = Array.from({ length: count || 0 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  return values.map((value) => [value, String(value)]);
}

/** An empty plot. An axis is {low, high, label, ticks?}; `line` maps [x, y] points to a path. */
function plot(width, height, across, up, title = "") {
  const box = { x: 62, y: title ? 26 : 10, width: width - 78 };
  box.height = height - box.y - 42;
  const bottom = box.y + box.height;
  const x = (value) => box.x + (box.width * (value - across.low)) / (across.high - across.low);
  const y = (value) => bottom - (box.height * (value - up.low)) / (up.high - up.low);
  const text = (content, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, content);
  const root = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${up.label} against ${across.label}` },
    (up.ticks ?? ticksBetween(up.low, up.high)).flatMap(([value, label]) => [
      svg("path", { class: "gridline", d: `M${box.x - 4},${y(value)}h${box.width + 4}` }),
      text(label, { x: box.x - 7, y: y(value) + 4, "text-anchor": "end" }),
    ]),
    (across.ticks ?? ticksBetween(across.low, across.high)).flatMap(([value, label]) => [
      svg("path", { class: "gridline", d: `M${x(value)},${bottom}v5` }),
      text(label, { x: x(value), y: bottom + 18 }),
    ]),
    text(across.label, { x: box.x + box.width / 2, y: height - 6 }),
    text(up.label, { transform: `translate(12,${box.y + box.height / 2}) rotate(-90)` }),
    text(title, { class: "heading", x: box.x + box.width / 2, y: 14 }),
  );
  // A missing number breaks the line, and a wild one is held where a browser can still draw it.
  const near = (pixel) => Math.max(-1e5, Math.min(1e5, pixel)).toFixed(1);
  const known = (point) => point?.every(Number.isFinite);
  const line = (points) =>
    points
      .map((p, i) => (known(p) ? `${known(points[i - 1]) ? "L" : "M"}${near(x(p[0]))},${near(y(p[1]))}` : ""))
      .join("");
  return { root, box, x, y, line };
}
