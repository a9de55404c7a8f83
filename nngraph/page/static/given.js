// What a run is given: the inputs as fields, or a pad on which to paint a probe or a picture.

class Given {
  constructor(onchange, onsequence) {
    Object.assign(this, { onchange, onsequence });
  }

  // Keeps the values across an edit of the spec that leaves these neurons as they were.
  build({ heading, names, values, pad, examples }) {
    const layout = JSON.stringify([names, values, pad]);
    $("given-heading").textContent = heading;
    $("examples").hidden = !examples.length;
    $("examples").replaceChildren(new Option("Take an example…"), ...examples.map(({ name }) => new Option(name)));
    $("examples").onchange = () => this.take(examples[$("examples").selectedIndex - 1]?.values);
    if (layout === this.layout) return;
    Object.assign(this, { layout, values: [...values] });
    $("given").replaceChildren(...(pad ? this.pad(names, pad) : names.length <= 16 ? this.fields(names) : this.line(heading)));
    this.display();
  }

  // An example is one sample, or a sequence with a row for each tick.
  take(values) {
    if (!values) return;
    const sequence = Array.isArray(values[0]);
    this.values = [...(sequence ? values.at(-1) : values)];
    this.display();
    if (sequence) this.onsequence(values);
    else this.onchange();
  }

  set(values) {
    this.values = values;
    this.display();
    this.edited();
  }

  edited() {
    $("examples").selectedIndex = 0;
    this.onchange();
  }

  fields(names) {
    const fields = names.map((name, index) => {
      const field = element("input", { type: "number", step: "any", required: true });
      field.oninput = () => {
        this.values[index] = field.valueAsNumber;
        if (field.validity.valid) this.edited();
      };
      return field;
    });
    this.display = () => fields.forEach((field, index) => (field.value = this.values[index]));
    return [element("div", { className: "fields" }, ...fields.map((field, index) => element("label", {}, names[index], field)))];
  }

  line(heading) {
    const field = element("textarea", { rows: 4, ariaLabel: `${heading}, separated by commas` });
    field.onchange = () => {
      this.values = field.value.split(/[\s,]+/).filter(Boolean).map(Number);
      this.edited();
    };
    this.display = () => (field.value = this.values.join(", "));
    return [field];
  }

  pad(names, { columns, low, high }) {
    const isOn = (index) => this.values[index] > (low + high) / 2;
    const cells = names.map((name, index) => element("button", { ariaLabel: name, tabIndex: index ? -1 : 0 }));
    const pad = element("div", { id: "pad", role: "group", ariaLabel: "Paint with the pointer, or with the arrows and Space" }, ...cells);
    Object.assign(pad.style, { gridTemplateColumns: `repeat(${columns}, 1fr)`, maxWidth: `${Math.max(22 * columns, Math.min(36 * columns, 180))}px` });
    const display = (index) => {
      cells[index].ariaPressed = isOn(index);
      cells[index].style.background = shade(Math.max(0, (this.values[index] - low) / (high - low)));
    };
    const paint = (index, on) => {
      this.values[index] = on ? high : low;
      display(index);
    };
    this.display = () => cells.forEach((_, index) => display(index));

    pad.onpointerdown = (down) => {
      const on = !isOn(cells.indexOf(down.target));
      pad.setPointerCapture(down.pointerId);
      pad.onpointermove = ({ clientX, clientY }) => {
        const index = cells.indexOf(document.elementFromPoint(clientX, clientY));
        if (index >= 0) paint(index, on);
      };
      pad.onpointermove(down);
    };
    pad.onlostpointercapture = () => {
      pad.onpointermove = null;
      this.edited();
    };
    pad.onclick = ({ target, pointerType }) => {
      if (pointerType) return; // The pointer has painted already; this is for the keyboard.
      paint(cells.indexOf(target), !isOn(cells.indexOf(target)));
      this.edited();
    };
    pad.onkeydown = (event) => {
      const [right, down] = DIRECTIONS[event.key] ?? [];
      const next = cells[cells.indexOf(event.target) + right + down * columns];
      if (!next) return;
      event.preventDefault();
      for (const cell of cells) cell.tabIndex = cell === next ? 0 : -1;
      next.focus();
    };

    const tool = (name, change) => element("button", { onclick: () => this.set(change()) }, name);
    return [pad, element("div", { className: "row" }, tool("Add noise", () => this.noisy(low, high)), tool("Clear", () => cells.map(() => low)))];
  }

  // The values with a tenth of them, and at least one, flipped.
  noisy(low, high) {
    const values = [...this.values];
    const untouched = [...values.keys()];
    for (let flips = Math.ceil(values.length / 10); flips > 0; flips--) {
      const [index] = untouched.splice(Math.floor(Math.random() * untouched.length), 1);
      values[index] = low + high - values[index];
    }
    return values;
  }
}
