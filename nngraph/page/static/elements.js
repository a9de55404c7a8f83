// Making and filling elements. Whatever comes from a spec goes in as text, never as markup.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function listFacts(list, facts) {
  list.replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function written(value, digits = 6) {
  const rounded = Number(value.toPrecision(digits));
  const long = rounded !== 0 && (Math.abs(rounded) < 1e-3 || Math.abs(rounded) >= 1e6);
  return (long ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}

// The colour of a value between −1 and 1.
function shade(value) {
  const last = content.shades.length - 1;
  return content.shades[Math.round(((Math.max(-1, Math.min(1, value)) + 1) / 2) * last)];
}
