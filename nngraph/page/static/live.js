// The served page: it asks the server for every picture, run and loss.

const POLL_MILLISECONDS = 50;
const problems = { server: "", spec: "", request: "" };
const lesions = new Set();
let network; // As the server last described it.
let seen = {}; // The last status that was acted on.
let resume = null; // The server's name for the state that the last run ended in.
let queue = Promise.resolve();

function report(kind, message) {
  if (problems[kind] === message) return;
  problems[kind] = message;
  $("error").textContent = Object.values(problems).filter(Boolean).join("\n");
  $("error").hidden = !$("error").textContent;
}

// The server's answer, or null after showing why there is none.
async function ask(path, body) {
  let response, answer;
  try {
    response = await fetch(path, body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    report("server", "The server does not answer. See the terminal in which `nngraph view` was started.");
    return null;
  }
  report("server", "");
  if (!response.ok) report("request", answer.error);
  return response.ok ? answer : null;
}

const viewer = new Viewer((expand) => ask("picture", { expand }));
const given = new Given(changed, (sequence) => run(null, true, sequence));

// Runs take turns, since each may go on from the one before.
function run(ticks, fresh = false, sequence = null) {
  queue = queue.then(async () => {
    const from = fresh || !network.memory ? null : resume;
    const slow = setTimeout(() => ($("outcome").textContent = "Running… The first run ever compiles the engine."), 700);
    report("request", "");
    const recording = await ask("run", { values: given.values, sequence, lesions: [...lesions], ticks, resume: from });
    clearTimeout(slow);
    resume = recording?.resume ?? null;
    if (!recording) return viewer.player.clear();
    viewer.player.load(recording, recording.resumed);
    if (ticks === null && network.memory) viewer.player.play(Math.max(0, viewer.player.frames.length - recording.frames.length));
  });
}

function reset() {
  run(network.memory ? 0 : null, true);
}

// A network with memory takes new inputs and lesions at its next tick. Any other shows their effect at once.
function changed() {
  if (!network.memory || !network.inputs || !viewer.player.frame?.tick) reset();
}

function toggleLesion(name) {
  if (!lesions.delete(name)) lesions.add(name);
  showLesions();
  if (!network.memory || !viewer.player.frame?.tick) reset();
}

function showLesions() {
  viewer.picture.markLesions(lesions);
  $("lesions").replaceChildren(...[...lesions].map((name) => element("button", { onclick: () => toggleLesion(name) }, `Restore ${name}`)));
  $("lesion").hidden = viewer.item?.kind !== "neuron";
  $("lesion").textContent = lesions.has(viewer.item?.title) ? "Restore" : "Lesion";
}

function showTraining({ running, curve, message }) {
  $("train").textContent = running ? "Stop" : "Train";
  $("progress").textContent = message;
  $("run").disabled = $("step").disabled = $("reset").disabled = running;
  if (!curve.length) return $("losses").removeAttribute("points");
  const losses = curve.map(([, loss]) => loss);
  const [low, high, epochs] = [Math.min(...losses), Math.max(...losses), curve.at(-1)[0]];
  const scaled = low > 0 ? Math.log : (loss) => loss;
  const height = (loss) => (scaled(loss) - scaled(low)) / (scaled(high) - scaled(low) || 1);
  $("losses").setAttribute("points", curve.map(([epoch, loss]) => `${52 + (244 * epoch) / epochs},${110 - 102 * height(loss)}`).join(" "));
  $("loss-high").textContent = written(high, 2);
  $("loss-low").textContent = written(low, 2);
  $("loss-axis").textContent = low > 0 ? "loss (log)" : "loss";
  $("epochs").textContent = `epoch ${epochs}`;
}

// After an edit of the spec, or when training has ended.
async function refresh() {
  const answer = await ask("network", { expand: viewer.expanded, lesions: [...lesions] });
  if (!answer) return;
  network = answer.network;
  for (const name of lesions) if (!answer.lesions.includes(name)) lesions.delete(name);
  viewer.player.clear();
  viewer.describe(network);
  viewer.show(answer.picture);
  given.build(answer.given);
  $("training").hidden = !network.trains;
  if (!seen.training.running) reset();
}

async function poll() {
  const status = await ask("status");
  if (status) {
    const stale = status.version !== seen.version;
    seen = status;
    report("spec", status.error);
    if (stale) await refresh();
    showTraining(status.training); // Only now, so that nothing is run on the picture from before the training.
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

document.body.classList.add("served");
viewer.onchoose = showLesions;
viewer.keys.l = $("lesion").onclick = () => viewer.item?.kind === "neuron" && toggleLesion(viewer.item.title);
$("run").onclick = () => run(null);
$("step").onclick = () => run(1);
$("reset").onclick = reset;
$("train").onclick = () => ask(seen.training.running ? "stop" : "train", {});
poll();
