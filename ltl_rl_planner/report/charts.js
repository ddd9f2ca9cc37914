// The report's diagrams: the stages, the learning curve and the rollouts.
"use strict";

function showStages(views, arcs) {
  const graph = new dagre.graphlib.Graph().setGraph({nodesep: 24, ranksep: 36, marginx: 4, marginy: 4});
  const lines = views.map(view => view.title.split(/(?<=[,;]) /));
  lines.forEach((text, at) => graph.setNode(`${at}`, {width: 24 + 7.4 * Math.max(...text.map(line => line.length)), height: 14 + 17 * text.length}));
  for (const [source, target, label] of arcs) graph.setEdge(`${source}`, `${target}`, {label, width: 7 * label.length, height: 16, labelpos: "c"});
  dagre.layout(graph);
  const svg = element("stages"), {width, height} = graph.graph();
  for (const [name, value] of Object.entries({width, viewBox: `0 0 ${width} ${height}`, style: `min-width: ${.7 * width}px`})) svg.setAttribute(name, value);
  for (const edge of graph.edges().map(each => graph.edge(each))) {
    svg.append(makeSvg("polyline", {class: "arc", points: edge.points.map(({x, y}) => [x, y]).join(" "), "marker-end": "url(#tip)"}));
    svg.append(makeSvg("text", {class: "label", x: edge.x, y: edge.y + 4}, edge.label));
  }
  lines.forEach((text, at) => {
    const {x, y, width, height} = graph.node(`${at}`);
    svg.append(makeSvg("rect", {class: views[at].ends ? "stage ends" : "stage", x: x - width / 2, y: y - height / 2, width, height, rx: 8}));
    svg.append(...text.map((line, row) => makeSvg("text", {x, y: y - height / 2 + 20 + 17 * row}, line)));
  });
}

// Each series has `points` and a `kind`. The y axis is logarithmic, and says so, if its values span over two decades.
function plot(id, series, xLabel, yLabel, mayBeLog) {
  const svg = element(id), width = Math.min(680, svg.parentElement.clientWidth), height = 300, [left, right, top, bottom] = [72, 20, 12, 46];
  const range = at => series.flatMap(each => each.points).reduce(([low, high], point) => [Math.min(low, point[at]), Math.max(high, point[at])], [Infinity, -Infinity]);
  const [x0, x1] = range(0), [low, high] = range(1), log = mayBeLog && low > 0 && high > 100 * low, warp = log ? Math.log10 : value => value;
  const [y0, y1] = log ? [Math.floor(warp(low)), Math.ceil(warp(high))] : low < high ? [low, high] : [low - 1, high + 1];
  const across = x => left + (width - left - right) * (x - x0) / (x1 - x0 || 1), up = y => height - bottom - (height - top - bottom) * (warp(y) - y0) / (y1 - y0);
  const short = value => value.toLocaleString("en", {notation: Math.abs(value) >= 1e5 ? "compact" : "standard", maximumSignificantDigits: 5});
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", width);
  svg.replaceChildren(makeSvg("text", {x: (left + width - right) / 2, y: height - 6}, xLabel));
  svg.append(makeSvg("text", {transform: `translate(13 ${(height - bottom) / 2}) rotate(-90)`}, yLabel + (log ? " (log scale)" : "")));
  for (const x of ticks(x0, x1, width / 110)) svg.append(makeSvg("text", {x: across(x), y: height - bottom + 18}, short(x)));
  for (const y of log ? ticks(y0, y1, Math.min(5, y1 - y0)).map(each => 10 ** each) : ticks(y0, y1, 5)) {
    svg.append(makeSvg("path", {class: "rule", d: `M${left} ${up(y)}H${width - right}`}));
    svg.append(makeSvg("text", {class: "tick", x: left - 6, y: up(y) + 4, "data-value": y}, short(y)));
  }
  for (const {points, kind} of series) {
    svg.append(makeSvg("polyline", {class: `line ${kind}`, points: points.map(([x, y]) => [across(x), up(y)]).join(" ")}));
    svg.append(makeSvg("circle", {class: `line ${kind}`, cx: across(points[0][0]), cy: up(points[0][1]), r: 3}));
  }
}

function showRollouts(rollouts) {
  const names = ["step", ...rollouts[0].rows[0].map((_, at) => `x[${at}]`)], menus = [element("across"), element("up")];
  const draw = () => plot("rollouts", rollouts.map(({rows, done}) => ({
    kind: done ? "good" : "bad", points: rows.map((row, step) => menus.map(menu => [step, ...row][menu.selectedIndex])),
  })), menus[0].value, menus[1].value, false);
  menus.forEach((menu, at) => {
    menu.append(...names.map(name => make("option", name)));
    menu.selectedIndex = at + (names.length > 2);
    menu.onchange = draw;
  });
  draw();
}
