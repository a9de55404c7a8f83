// The page as one file: every picture and run that it can show is in it.

function stored(expanded) {
  const has = (picture) => picture.expanded.length === expanded.length && expanded.every((name) => picture.expanded.includes(name));
  return content.pictures.find(has) ?? (expanded.length > 1 ? stored(expanded.slice(1)) : null);
}

const viewer = new Viewer(async (expanded) => stored(expanded));
viewer.describe(content.network);
viewer.show(stored([]));

$("given-heading").textContent = "Recorded run";
$("examples").replaceChildren(...content.runs.map(({ name }) => new Option(name)));
$("examples").hidden = content.runs.length === 1 && !content.runs[0].name;
$("examples").onchange = () => viewer.player.load(content.runs[$("examples").selectedIndex]);
$("examples").onchange();
