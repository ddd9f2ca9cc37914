// The draft: the task's keys as they stand, with undo, and the recipes that write its formula.

// A name such as `constructor` must not find anything that an object inherits.
const bare = text => JSON.parse(text, (_, value) => value?.constructor === Object ? Object.assign(Object.create(null), value) : value);
const filledIn = keys => JSON.stringify({formula: "", world: {}, regions: {}, signals: {}, actions: {}, ...keys});
let draft = bare(filledIn(data.draft)), saved = data.saved && filledIn(data.saved), revision = data.revision;
const undone = [], done = [], listeners = [];

const actionsAt = name => Object.keys(draft.actions).filter(action => draft.actions[action].at === name);
const inTurn = goals => goals.reduceRight((later, goal) => later ? `F(${goal} & ${later})` : `F ${goal}`, "");
const TYPED = "Type a formula", CALL = "When called, visit them in order";
const RECIPES = new Map([
  ["Patrol, in the best order", goals => goals.map(goal => `GF ${goal}`).join(" & ")],
  ["Patrol, in the order listed", goals => `G ${inTurn(goals)}`],
  ["Visit each once, in any order", goals => goals.map(goal => `F ${goal}`).join(" & ")],
  ["Visit each once, in the order listed", inTurn],
  [CALL, goals => `G(call -> ${inTurn(goals)})`],
]);

// A place's actions stand for it. Floor with a door, a slip or a speed limit of its own is no goal.
function formulaOf(recipe) {
  const isPlace = ({forbidden, shut_by, max_speed, execution_probability}) => !(forbidden || shut_by || max_speed || execution_probability);
  const goals = Object.keys(draft.regions).filter(name => isPlace(draft.regions[name])).flatMap(name => actionsAt(name).length ? actionsAt(name) : [name]);
  return goals.length ? RECIPES.get(recipe)(goals) : "";
}
let recipe = [...RECIPES.keys()].find(each => formulaOf(each) === draft.formula) ?? TYPED;

const snapshot = () => [JSON.stringify(draft), recipe];
const isUnsaved = () => JSON.stringify(draft) !== (saved ?? filledIn({world: {}}));

function announce() {
  revision++;
  listeners.forEach(listener => listener());
}

// Every change goes through here. Those of one `run`, such as typing, are undone together.
let lastRun = null;
function change(edit, run = null) {
  const before = snapshot();
  edit();
  if (recipe !== TYPED) draft.formula = formulaOf(recipe);
  if (`${before}` === `${snapshot()}`) return;
  if (!run || run !== lastRun) done.push(before);
  lastRun = run;
  undone.length = 0;
  announce();
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot());
  const [text, then] = from.pop();
  [draft, recipe, lastRun] = [bare(text), then, null];
  announce();
}

function chooseRecipe(name) {
  if (recipe === CALL && name !== TYPED && !Object.keys(draft.signals.call ?? {}).some(key => key !== "on_probability")) delete draft.signals.call;
  if ((recipe = name) === CALL) draft.signals.call ??= {on_probability: 0.01};
}

const isTaken = name => name in draft.regions || name in draft.actions || name in draft.signals;
function freeName(stem, first = 1) {
  for (let at = first; ; at++) if (!isTaken(stem + (at || ""))) return stem + (at || "");
}

// The region or action keeps its place in the order, and whatever named it follows.
function rename(kind, old, name) {
  draft[kind] = bare(JSON.stringify(Object.fromEntries(Object.entries(draft[kind]).map(([key, value]) => [key === old ? name : key, value]))));
  draft.formula = draft.formula.replace(/[\p{L}\p{N}_]+/gu, word => word === old ? name : word === `${old}_failed` ? `${name}_failed` : word);
  for (const signal of Object.values(draft.signals)) if (signal.clears_at === old) signal.clears_at = name;
  for (const action of actionsAt(old)) {
    draft.actions[action].at = name;
    if (action.endsWith(`_${old}`)) rename("actions", action, freeName(action.slice(0, -old.length) + name, 0));
  }
}

function removeRegion(name) {
  for (const action of actionsAt(name)) delete draft.actions[action];
  delete draft.regions[name];
}

async function ask(name, request = {}) {
  try {
    const options = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({draft, revision, ...request})};
    return await (await fetch(name, options)).json();
  } catch {
    return {error: "The editor's server has ended, so nothing more can be saved here. It printed any work that was not saved."};
  }
}
