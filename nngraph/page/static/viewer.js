// What the offline and the live page share: the picture, the inspector, the player and the keyboard.

class Viewer {
  // `pictureWith` gives a promise of the picture in which these groups are expanded.
  constructor(pictureWith) {
    this.pictureWith = pictureWith;
    this.expanded = [];
    this.chosen = null;
    this.picture = new Picture($("picture"));
    this.player = new Player(() => this.showValues());
    this.keys = {
      "+": () => this.picture.zoom(1.3),
      "=": () => this.picture.zoom(1.3),
      "-": () => this.picture.zoom(1 / 1.3),
      0: () => this.picture.fit(),
      e: () => this.toggleGroup(),
      " ": () => this.player.toggle(),
      enter: () => $("chosen").focus(),
      escape: () => this.choose(null),
    };
    this.picture.onchoose = (id) => {
      this.choose(id);
      if (id) $("facts").scrollIntoView({ block: "nearest" });
    };
    this.picture.onexpand = $("expand").onclick = this.keys.e;
    $("zoom-in").onclick = this.keys["+"];
    $("zoom-out").onclick = this.keys["-"];
    $("fit").onclick = this.keys[0];
    $("find").onchange = () => this.choose(this.find($("find").value.trim()) ?? this.chosen);
    $("picture").onkeydown = (event) => this.press(event);
    $("inspector").onkeydown = ({ key }) => {
      if (key === "Escape") $("picture").focus();
    };
  }

  get item() {
    return this.picture.items?.[this.chosen];
  }

  describe({ name, description, summary }) {
    document.title = `${name} · nngraph`;
    $("name").textContent = name;
    $("description").textContent = description;
    $("summary").textContent = summary;
  }

  // Keeps the chosen item chosen, though its id may have changed.
  show(picture) {
    const { title, kind } = this.item ?? {};
    this.expanded = picture.expanded;
    this.picture.show(picture);
    const named = Object.values(picture.items).filter((item) => item.kind !== "link");
    $("names").replaceChildren(...named.map((item) => new Option(item.title, item.title)));
    const same = Object.entries(picture.items).find(([, item]) => item.title === title && item.kind === kind);
    this.choose(same?.[0] ?? null);
  }

  // The neuron or group of this name, or else with this label.
  find(name) {
    const entries = Object.entries(this.picture.items).filter(([, item]) => item.kind !== "link");
    const exact = entries.find(([, { title }]) => title === name);
    return (exact ?? entries.find(([, { title }]) => `.${title}`.toLowerCase().endsWith(`.${name}`.toLowerCase())))?.[0];
  }

  choose(id) {
    this.chosen = id;
    const item = this.item;
    this.picture.highlight(id);
    $("chosen").textContent = item?.title ?? "Choose something to inspect";
    $("expand").hidden = !this.group;
    $("expand").textContent = `${this.expanded.includes(this.group) ? "Collapse" : "Expand"} ${this.group}`;
    listFacts($("facts"), item?.facts ?? []);
    $("related").replaceChildren(...(item?.lists ?? this.groupList()).flatMap((list) => this.listed(list)));
    this.showValues();
    this.onchoose?.();
  }

  // The group that the chosen item is or lies in, if that can be expanded or collapsed.
  get group() {
    const { group, expandable } = this.item ?? {};
    return expandable || this.expanded.includes(group) ? group : undefined;
  }

  groupList() {
    const groups = Object.entries(this.picture.items).filter(([, item]) => item.kind === "group");
    return groups.length ? [["Groups", groups.map(([id, item]) => [item.title, item.size, id])]] : [];
  }

  listed([heading, rows]) {
    const buttons = rows.map(([name, value, id]) => {
      const onclick = () => {
        this.choose(id);
        $("chosen").focus();
      };
      return element("button", { onclick, disabled: !id }, element("span", {}, name), element("span", {}, value));
    });
    return [element("h3", {}, heading), ...buttons];
  }

  showValues() {
    if (!this.picture.svg) return;
    if (this.shaded?.frame !== this.player.frame || this.shaded?.svg !== this.picture.svg) {
      this.picture.shade((neuron) => this.player.read("values", neuron), this.player.scale);
      this.shaded = { frame: this.player.frame, svg: this.picture.svg };
    }
    const neuron = this.item?.neuron;
    const known = [["value", this.player.read("values", neuron)], ["net input", this.player.read("nets", neuron)]];
    listFacts($("values"), known.filter(([, value]) => value !== undefined).map(([name, value]) => [name, written(value)]));
  }

  async toggleGroup() {
    const group = this.group;
    if (!group) return;
    const others = this.expanded.filter((name) => name !== group);
    const picture = await this.pictureWith(this.expanded.includes(group) ? others : [...others, group]);
    if (!picture) return;
    this.show(picture);
    this.choose(this.find(group) ?? null);
  }

  press(event) {
    const direction = DIRECTIONS[event.key];
    const action = this.keys[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(direction || action)) return;
    event.preventDefault();
    if (action) action();
    else if (event.shiftKey) this.picture.pan(60 * direction[0], 60 * direction[1]);
    else this.choose(this.picture.next(this.chosen, direction));
  }
}
