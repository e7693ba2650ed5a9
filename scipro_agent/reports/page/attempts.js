// The list of attempts, and the one that is open. Its parcels are unpacked only when it is opened.

const PAGE = 200;
const FOLDED = new Set(["prompt", "reasoning", "script"]);
const filters = document.getElementById("filters");
const list = document.getElementById("list");
const attempts = data("index").map((attempt, number) => ({ ...attempt, number }));
const searchable = new Map();
let opened = null;
let filtering = 0;

async function unpack(name, number) {
  const bytes = Uint8Array.from(atob(data(name)[number]), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function plotOf(number) {
  const address = data("plots")[number];
  if (address) return html("img", { src: address, alt: "A plot that the code drew" });
  return html("p", { class: "note" }, "A plot is left out to keep the page small. `scipro-agent show --notebook` has it.");
}

/** `markup` is Markdown as the report rendered it, with all of the model's own HTML escaped. */
const rendered = (markup) => Object.assign(html("div", { class: "markdown" }), { innerHTML: markup });

async function stepOf({ kind, title, text, markup, plots = [] }) {
  const content = markup ? rendered(markup) : html("pre", {}, typeof text === "number" ? await unpack("details", text) : text);
  const attributes = { class: `step ${kind}`, ...(FOLDED.has(kind) ? {} : { open: "" }) };
  return html("details", attributes, html("summary", {}, title), content, plots.map(plotOf));
}

async function openAttempt(attempt) {
  opened = attempt;
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  list.querySelector(`[value="${attempt.number}"]`)?.setAttribute("aria-current", "true");
  const [spectrum, detail] = await Promise.all([unpack("spectra", attempt.spectrum), unpack("details", attempt.detail)]);
  const steps = await Promise.all(detail.steps.map(stepOf));
  if (opened !== attempt) return;
  const sought = filters.elements.search.value.trim().toLowerCase();
  for (const step of steps.filter((step) => sought && step.textContent.toLowerCase().includes(sought))) {
    step.open = true;
    step.classList.add("found");
  }
  const facts = Object.entries(detail.facts).flatMap(([name, fact]) => [html("dt", {}, name), html("dd", {}, fact)]);
  document.getElementById("attempt").replaceChildren(
    html("h2", {}, detail.title),
    html("p", { class: "note" }, detail.whereabouts),
    html("div", { class: "outcome" }, html("div", { class: "figures" }, spectrumFigures(spectrum, detail)), html("dl", {}, facts)),
    ...steps,
  );
}

function lineOf(attempt) {
  const { number, question, seed, solver, status, score } = attempt;
  const button = html(
    "button",
    { value: number },
    html("span", {}, seed === null ? question : `${question}, seed ${seed}`),
    html("span", {}, status === "answered" ? score.toFixed(3) : status),
    html("small", {}, solver),
  );
  button.onclick = () => {
    history.replaceState(null, "", `#attempt-${number}`);
    openAttempt(attempt);
  };
  return html("li", {}, button);
}

function appendLines(matching, start) {
  list.append(...matching.slice(start, start + PAGE).map(lineOf));
  if (start + PAGE >= matching.length) return;
  const more = html("li", {}, html("button", {}, "More…"));
  more.onclick = () => {
    more.remove();
    appendLines(matching, start + PAGE);
  };
  list.append(more);
}

/** All that an attempt's solver and sandbox wrote, in lower case. */
async function wordsOf({ detail }) {
  if (!searchable.has(detail)) {
    const { steps, facts } = await unpack("details", detail);
    const own = steps.filter(({ kind }) => kind !== "prompt" && kind !== "script");
    const texts = own.map(({ text, markup }) => text ?? rendered(markup).textContent);
    searchable.set(detail, [facts.Status, ...texts].join("\n").toLowerCase());
  }
  return searchable.get(detail);
}

async function applyFilters(wanted) {
  const { order, search, ...chosen } = Object.fromEntries(new FormData(filters));
  const [sought, turn] = [search.trim().toLowerCase(), ++filtering];
  const matching = [];
  for (const attempt of attempts) {
    const fits = Object.entries(chosen).every(([name, value]) => !value || [attempt[name]].flat().map(String).includes(value));
    if (fits && (!sought || (await wordsOf(attempt)).includes(sought))) matching.push(attempt);
    if (turn !== filtering) return;
  }
  if (order) matching.sort((a, b) => (a.score === null) - (b.score === null) || order * (a.score - b.score));
  document.getElementById("count").value = `${matching.length} of ${attempts.length}`;
  list.replaceChildren();
  appendLines(matching, 0);
  if (matching.length) return openAttempt(wanted ?? matching[0]);
  opened = null;
  document.getElementById("attempt").replaceChildren("No attempt matches.");
}

async function goTo(choices, wanted) {
  for (const [name, value] of Object.entries({ type: "", why: "", search: "", ...choices })) filters.elements[name].value = value;
  await applyFilters(wanted);
  document.getElementById("attempts").scrollIntoView();
}

for (const name of ["solver", "type", "why"]) {
  const values = [...new Set(attempts.flatMap((attempt) => attempt[name]))].sort();
  filters.elements[name].append(new Option("all", ""), ...values.map((value) => new Option(name === "why" ? value.replace("_", " ") : value, value)));
}
filters.oninput = () => applyFilters();
filters.onsubmit = (event) => event.preventDefault();
for (const button of attempts.length ? document.querySelectorAll("tr button") : []) {
  const { section } = button.closest("section").dataset;
  const { solver } = button.closest("tr").dataset;
  button.onclick = () => goTo({ section, solver, ...button.dataset });
}

const linked = attempts[location.hash.match(/^#attempt-(\d+)$/)?.[1]];
if (linked) goTo({ section: linked.section, solver: linked.solver, type: linked.type }, linked);
else applyFilters();
