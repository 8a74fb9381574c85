"use strict";

// The values under the pointer, or at the point that the arrow keys have reached.
const readout = document.getElementById("readout");
let parsed = {};

function numbers(plot) {
  const text = plot.dataset.readout;
  if (parsed.text !== text) parsed = { text, numbers: JSON.parse(text) };
  return parsed.numbers;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function hide() {
  readout.hidden = true;
  document.querySelector(".plot[data-at]")?.removeAttribute("data-at");
}

function show(plot, wanted) {
  const { labels, unit, places, rows } = numbers(plot);
  const at = Math.min(Math.max(wanted, 0), labels.length - 1);
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  const lines = rows
    .filter(([, , values]) => values[0][at] !== null)
    .map(([name, style, values]) => {
      const text = values.map((row) => format.format(row[at])).join(" to ");
      return element("div", {}, element("i", { className: style }), name, element("b", {}, text));
    });
  hide();
  readout.replaceChildren(
    element("strong", {}, labels[at]),
    ...lines,
    element("p", {}, lines.length ? unit : "No data"),
  );
  readout.hidden = false;
  const share = (at + 0.5) / labels.length;
  plot.dataset.at = at;
  plot.style.setProperty("--at", `${100 * share}%`);
  const box = plot.getBoundingClientRect();
  const x = box.left + share * box.width;
  const fits = x + readout.offsetWidth + 20 < document.documentElement.clientWidth;
  readout.style.left = `${scrollX + Math.max(fits ? x + 12 : x - 12 - readout.offsetWidth, 4)}px`;
  readout.style.top = `${scrollY + box.top}px`;
}

function point(event) {
  const plot = event.target.closest(".plot");
  if (!plot) return hide();
  const box = plot.getBoundingClientRect();
  show(plot, Math.floor(((event.clientX - box.left) / box.width) * numbers(plot).labels.length));
}

document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter") return follow(event.target);
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || !event.target.matches(".plot")) return hide();
  show(event.target, Number(event.target.dataset.at ?? -1) + step);
});

// A point of some charts leads to its own page. A finger only reads values out, as it cannot hover.
function follow(plot) {
  const link = plot?.dataset.links?.split(" ")[plot.dataset.at];
  if (link) location.assign(link);
}

document.addEventListener("pointerup", (event) => {
  if (event.pointerType === "mouse" && event.button === 0) follow(event.target.closest(".plot"));
});
document.addEventListener("change", (event) => event.target.matches("select") && event.target.form.submit());
// Going back must not show the choice that led away from this page.
addEventListener("pageshow", () => document.querySelectorAll("form.select").forEach((form) => form.reset()));

// A page of the dashboard fetches itself again and changes only what differs. So the focus, typed text and
// scrolled tables stay as they are.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !(old instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, at) => (olds[at] ? update(olds[at], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

async function fetched() {
  try {
    const answer = await fetch(location.origin + location.pathname + location.search, {
      signal: AbortSignal.timeout(20000),
    });
    if (answer.status >= 500) return null;
    return new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main:has(#part1)");
  } catch {
    return null;
  }
}

let shown = document.querySelector("main").outerHTML;

async function refresh() {
  if (!document.hidden) {
    const fresh = await fetched();
    document.getElementById("offline").hidden = fresh !== null;
    if (fresh && fresh.outerHTML !== shown) {
      shown = fresh.outerHTML;
      hide();
      update(document.querySelector("main"), fresh);
    }
  }
  schedule();
}

function schedule() {
  setTimeout(refresh, document.querySelector("main[data-pending]") ? 1500 : 30000);
}

if ("live" in document.body.dataset) schedule();
