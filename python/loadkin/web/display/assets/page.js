"use strict";

// The values under the pointer, or at the point that the arrow keys have reached.
const readout = document.getElementById("readout");
const parsed = new WeakMap();

function numbers(plot) {
  if (!parsed.has(plot)) parsed.set(plot, JSON.parse(plot.dataset.readout));
  return parsed.get(plot);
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
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || !event.target.matches(".plot")) return hide();
  show(event.target, Number(event.target.dataset.at ?? -1) + step);
});

// A page of the dashboard fetches itself again, and swaps its content in when that has changed.
let shown = document.querySelector("main").outerHTML;

async function refresh() {
  const main = document.querySelector("main");
  if (!document.hidden && !main.querySelector("input:focus")) {
    let fresh = null;
    try {
      const answer = await fetch(location.origin + location.pathname + location.search, {
        signal: AbortSignal.timeout(20000),
      });
      fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main:has(#part1)");
    } catch {
      // The banner says so.
    }
    document.getElementById("offline").hidden = fresh !== null;
    if (fresh && fresh.outerHTML !== shown) {
      shown = fresh.outerHTML;
      hide();
      main.replaceWith(fresh);
    }
  }
  schedule();
}

function schedule() {
  setTimeout(refresh, document.querySelector("main[data-pending]") ? 1500 : 30000);
}

if ("live" in document.body.dataset) schedule();
