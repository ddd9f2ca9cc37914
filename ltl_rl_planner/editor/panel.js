// The editor's side panel: the regions, the recipe, what was understood, and saving and training.

// For each kind of action: its key, its first value, what it is called, and the stem of its name.
const ACTIONS = [["seconds", 5, "wait, in seconds", "wait"], ["until", "button", "wait for the topic", "signal"], ["service", "take_photo", "call the service", "call"]];

function field(label, attributes, value, onChange) {
  const input = make("input", "", attributes), holder = make("label", label ? `${label} ` : "");
  input[attributes.type === "checkbox" ? "checked" : "value"] = value;
  input.onchange = () => input.reportValidity() && change(() => onChange(attributes.type === "checkbox" ? input.checked : input.value));
  holder.append(input);
  return holder;
}

function row(...parts) {
  const made = make("div", "", {class: "row"});
  made.append(...parts);
  return made;
}

function nameField(name) {
  const holder = field("", {type: "text", "aria-label": "Name", required: ""}, name, value => rename("regions", name, value)), input = holder.lastChild;
  input.oninput = () => input.setCustomValidity(
    !/^[\p{L}_][\p{L}\p{N}_]*$/u.test(input.value) ? "Use letters, digits and _, with no digit first."
      : input.value !== name && isTaken(input.value) ? "Something else has this name." : "");
  return holder;
}

function actionRow(name) {
  const [own, ...others] = actionsAt(name), action = draft.actions[own], kind = action && ACTIONS.find(([key]) => action[key]);
  if (others.length || (action && !kind)) return row(make("span", `Actions here, as in the file: ${actionsAt(name).join(", ")}`, {class: "faint"}));
  const menu = make("select", "", {"aria-label": "What to do there"});
  menu.append(make("option", "only visit"), ...ACTIONS.map(([, , text]) => make("option", text)));
  menu.selectedIndex = ACTIONS.indexOf(kind) + 1;
  menu.onchange = () => change(() => {
    const [key, value, , stem] = ACTIONS[menu.selectedIndex - 1] ?? [];
    delete draft.actions[own];
    if (key) draft.actions[recipe === TYPED && own || freeName(`${stem}_at_${name}`, 0)] = {at: name, [key]: value};
  });
  if (!kind) return row(menu);
  const attributes = kind[0] === "seconds" ? {type: "number", min: .1, max: 1e6, step: "any"} : {type: "text", pattern: "/?[A-Za-z_]\\w*(/[A-Za-z_]\\w*)*"};
  return row(menu, field("", {...attributes, required: "", "aria-label": kind[2]}, action[kind[0]], value => action[kind[0]] = kind[0] === "seconds" ? +value : value));
}

function regionBox(name) {
  const region = draft.regions[name], box = make("fieldset", "", {"aria-label": name, style: `border-left-color: ${colourOf(name)}`});
  const set = (key, value) => value == null ? delete region[key] : region[key] = value;
  const remove = make("button", "✕", {"aria-label": `Remove ${name}`}), earlier = make("button", "↑", {"aria-label": `Move ${name} up the list`});
  remove.onclick = () => change(() => removeRegion(name));
  earlier.onclick = () => change(() => {
    const entries = Object.entries(draft.regions), at = Object.keys(draft.regions).indexOf(name);
    entries.splice(Math.max(at - 1, 0), 0, ...entries.splice(at, 1));
    draft.regions = bare(JSON.stringify(Object.fromEntries(entries)));
  });
  box.append(row(nameField(name), field("forbidden", {type: "checkbox"}, !!region.forbidden, on => set("forbidden", on || null)), earlier, remove));
  if (region.point) box.append(row(
    field("radius, m", {type: "number", min: .01, max: 1e4, step: "any", required: ""}, region.radius ?? .25, value => set("radius", +value)),
    field("heading, °", {type: "number", min: -360, max: 360, step: "any", placeholder: "any"}, region.yaw == null ? "" : Math.round(region.yaw * 180 / Math.PI),
      value => set("yaw", value === "" ? null : +(value * Math.PI / 180).toFixed(3)))));
  if (!region.forbidden) box.append(actionRow(name));
  return box;
}

function showPanel() {
  const controls = () => [...element("regions").querySelectorAll("input, select, button")], focused = controls().indexOf(document.activeElement);
  element("regions").replaceChildren(...Object.keys(draft.regions).map(regionBox));
  controls()[focused]?.focus();
}

function showState() {
  element("recipe").value = recipe;
  if (element("formula").value !== draft.formula) element("formula").value = draft.formula;
  element("undo").disabled = !done.length;
  element("redo").disabled = !undone.length;
  element("state").textContent = isUnsaved() ? "Not saved" : saved ? "Saved" : "";
  element("show").textContent = trainedFor === JSON.stringify(draft) ? "Report" : "Earlier report";
}

// One check runs at a time, and the newest draft gets the next.
let checking = false;
async function check() {
  element("answer").setAttribute("aria-busy", true);
  if (checking) return;
  checking = true;
  let asked, answer;
  do { asked = revision; answer = await ask("check"); } while (asked !== revision);
  checking = false;
  const items = [...(answer.sentences ?? []).map(text => [text, ""]), ...(answer.notes ?? []).map(text => [text, "warning"])];
  element("understood").replaceChildren(...items.map(([text, kind]) => make("li", text, {class: kind})));
  element("problem").textContent = answer.error ?? "";
  element("answer").setAttribute("aria-busy", false);
  showGap(answer.gap);
}

async function save() {
  const text = JSON.stringify(draft), {error} = await ask("save");
  if (!error) saved = text;
  element("failure").textContent = error ? `It is not saved. ${error}` : "";
  showState();
}

let trainedFor = null;
async function train() {
  const text = JSON.stringify(draft);
  element("train").disabled = true;
  element("training").hidden = false;
  let answer = await ask("train");
  while (!(answer.error || answer.done || answer.cancelled)) {
    element("stage").textContent = answer.stage ?? "";
    element("progress").value = answer.fraction ?? 0;
    await new Promise(wake => setTimeout(wake, 150));
    answer = await ask("progress", {draft: null});
  }
  element("train").disabled = false;
  element("training").hidden = true;
  element("failure").textContent = answer.error ?? "";
  if (!answer.done) return;
  trainedFor = text;
  element("show").hidden = false;
  element("dialog").showModal();
  element("report").src = `report?${Date.now()}`;
  showState();
}

element("recipe").append(...[...RECIPES.keys(), TYPED].map(name => make("option", name)));
element("recipe").onchange = event => change(() => chooseRecipe(event.target.value));
element("formula").oninput = event => change(() => { recipe = TYPED; draft.formula = event.target.value; }, "typing");
element("undo").onclick = () => travel(done, undone);
element("redo").onclick = () => travel(undone, done);
element("save").onclick = save;
element("train").onclick = train;
element("cancel").onclick = () => ask("progress", {cancel: true});
element("show").onclick = () => element("dialog").showModal();
addEventListener("keydown", event => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (event.key === "Escape") choose(null);
  if (key === "s") { event.preventDefault(); document.activeElement.blur(); save(); }
  if (key === "z" && !event.target.matches("input, textarea")) element(event.shiftKey ? "redo" : "undo").click();
});
addEventListener("beforeunload", event => isUnsaved() && event.preventDefault());
// A field reports its change as the focus leaves it, so the list is rebuilt once the focus has arrived, and any click.
let pressed = false, stale = false;
addEventListener("pointerdown", () => pressed = true);
addEventListener("pointerup", () => setTimeout(() => { pressed = false; if (stale) { stale = false; showPanel(); } }));
listeners.push(showState, check, () => pressed ? stale = true : setTimeout(showPanel));
announce();
