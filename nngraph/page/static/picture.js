// The diagram: panning, zooming, pointing, and shading its neurons by their values.

class Picture {
  constructor(holder) {
    this.holder = holder;
    this.moved = false;
    this.onchoose = this.onexpand = () => {};
    holder.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    holder.addEventListener("pointerdown", (event) => this.drag(event));
    holder.addEventListener("dblclick", () => this.onexpand());
  }

  show({ svg, items }) {
    const parsed = new DOMParser().parseFromString(svg, "text/html").querySelector("svg"); // Quicker than as XML.
    this.holder.replaceChildren(parsed);
    const { x, y, width, height } = parsed.viewBox.baseVal;
    const resized = width !== this.whole?.width || height !== this.whole?.height;
    Object.assign(this, { svg: parsed, items, whole: { x, y, width, height } });
    parsed.style.setProperty("--dimmed", parsed.querySelectorAll(".link").length > 200 ? 0.04 : 0.25);
    this.neurons = [...parsed.querySelectorAll(".neuron")];
    this.stops = [...this.neurons, ...[...parsed.querySelectorAll(".frame")].filter(({ id }) => items[id]?.collapsed)];
    if (this.moved && !resized) this.look(this.box);
    else this.fit();
  }

  look(box) {
    this.box = box;
    this.moved = true;
    this.svg.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
  }

  // Shows it all, but a small diagram at no more than twice its size.
  fit() {
    const { x, y, width, height } = this.whole;
    const wider = Math.max(0, this.holder.clientWidth / 2 - width);
    this.look({ x: x - wider / 2, y, width: width + wider, height });
    this.moved = false;
  }

  pan(right, down) {
    const scale = this.svg.getScreenCTM().a;
    this.look({ ...this.box, x: this.box.x + right / scale, y: this.box.y + down / scale });
  }

  zoom(factor, about = { x: this.box.x + this.box.width / 2, y: this.box.y + this.box.height / 2 }) {
    const { x, y, width, height } = this.box;
    if (width / factor < 40 || width / factor > 20 * this.whole.width) return;
    const toward = (from, to) => to + (from - to) / factor;
    this.look({ x: toward(x, about.x), y: toward(y, about.y), width: width / factor, height: height / factor });
  }

  scroll(event) {
    event.preventDefault();
    const about = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    this.zoom(Math.exp(-Math.max(-150, Math.min(150, event.deltaY)) / 400), about);
  }

  drag(down) {
    if (down.button !== 0) return;
    let last = down;
    const done = new AbortController();
    const on = (type, act) => window.addEventListener(type, act, { signal: done.signal });
    on("pointermove", (move) => {
      if (last === down && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 4) return;
      this.pan(last.clientX - move.clientX, last.clientY - move.clientY);
      last = move;
    });
    on("pointercancel", () => done.abort());
    on("pointerup", () => {
      done.abort();
      if (last === down) this.onchoose(this.itemAt(down.clientX, down.clientY));
    });
  }

  // A thin line is hard to hit, so the points around the pointer count too.
  itemAt(x, y) {
    const around = [0, 2, 4].flatMap((far) => Object.values(DIRECTIONS).map(([right, down]) => [right * far, down * far]));
    const ids = around.slice(3).map(([right, down]) => {
      const group = document.elementFromPoint(x + right, y + down)?.closest("#picture g");
      return [...(group?.classList ?? [])].find((name) => name.startsWith("of-"))?.slice(3) ?? group?.id;
    });
    const found = ids.filter((id) => id in this.items);
    return found.find((id) => this.items[id].kind !== "group") ?? found[0] ?? null;
  }

  // The nearest neuron or group in a direction.
  next(id, [right, down]) {
    const from = id && this.svg.getElementById(id);
    if (!from) return this.stops[0]?.id ?? null;
    const start = middle(from);
    let best = { id, cost: Infinity };
    for (const stop of this.stops) {
      const { x, y } = middle(stop);
      const ahead = (x - start.x) * right + (y - start.y) * down;
      const cost = ahead + 2 * Math.abs((x - start.x) * down - (y - start.y) * right);
      if (ahead > 0.5 && cost < best.cost) best = { id: stop.id, cost };
    }
    return best.id;
  }

  // Marks an item, dims the links that are not its own, and brings it into view.
  highlight(id) {
    for (const marked of this.svg.querySelectorAll(".chosen, .near")) marked.classList.remove("chosen", "near");
    const own = Object.keys(this.items).filter((link) => this.items[link].ends && (link === id || this.items[link].ends.includes(id)));
    const near = new Set(own.flatMap((link) => [link, `of-${link}`]));
    for (const part of this.svg.querySelectorAll(".link, .label")) {
      if (near.has(part.id) || [...part.classList].some((name) => near.has(name))) part.classList.add("near");
    }
    this.holder.classList.toggle("focused", own.length > 0);
    const chosen = id && this.svg.getElementById(id);
    if (!chosen) return;
    chosen.classList.add("chosen");
    const { x, y } = middle(chosen);
    const { left, right, top, bottom } = this.holder.getBoundingClientRect();
    if (x < left || x > right || y < top || y > bottom) this.pan(x - (left + right) / 2, y - (top + bottom) / 2);
  }

  // `valueOf` gives a neuron's value by its number, or undefined if it was not recorded.
  shade(valueOf, scale) {
    for (const neuron of this.neurons) {
      const item = this.items[neuron.id];
      const value = valueOf(item.neuron);
      neuron.querySelector("ellipse, polygon").style.fill = value === undefined ? "" : shade(value / scale);
      if (item.inside !== undefined) writeInside(neuron, item.inside, value, Math.abs(value / scale) > 0.65);
    }
  }

  markLesions(names) {
    for (const neuron of this.neurons) neuron.classList.toggle("lesioned", names.has(this.items[neuron.id].title));
  }
}

function middle(shape) {
  const { left, right, top, bottom } = shape.getBoundingClientRect();
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}

function writeInside(neuron, threshold, value, dark) {
  const { x, y, width, height } = neuron.querySelector("ellipse, polygon").getBBox();
  const lines = [[value === undefined ? "" : written(value, 2), 11], [threshold, 9]].filter(([text]) => text);
  for (const old of neuron.querySelectorAll("text")) old.remove();
  lines.forEach(([text, size], row) => {
    const line = document.createElementNS(neuron.namespaceURI, "text");
    line.setAttribute("x", x + width / 2);
    line.setAttribute("y", y + height / 2 + 3.5 + 11 * (row - (lines.length - 1) / 2));
    Object.assign(line.style, { fontSize: `${size}px`, textAnchor: "middle", fill: dark ? "var(--paper)" : "var(--ink)" });
    line.textContent = text;
    neuron.append(line);
  });
}
