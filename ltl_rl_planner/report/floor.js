// The report's map: the policy and its risk at one stage, the route, and a run to play back.
"use strict";

function showFloor(floor) {
  const unpacked = text => Int8Array.from(atob(text), letter => letter.charCodeAt(0));
  const [rows, columns] = floor.shape, [[bottom, left], [top]] = floor.bounds, size = floor.size;
  const places = [], numbers = new Int32Array(rows * columns).fill(-1);
  unpacked(floor.free).forEach((free, at) => { if (free) numbers[at] = places.push(at) - 1; });
  const views = floor.views.map(view => ({...view, actions: unpacked(view.actions), risk: unpacked(view.risk)}));
  const centre = cell => [top - (Math.floor(places[cell] / columns) + .5) * size, left + (places[cell] % columns + .5) * size];
  const square = cell => [[-1, -1], [-1, 1], [1, 1], [1, -1]].map(([y, x]) => [centre(cell)[0] + y * size / 2, centre(cell)[1] + x * size / 2]);
  const cellAt = (row, column) => row >= 0 && row < rows && column >= 0 && column < columns ? numbers[row * columns + column] : -1;
  const view = () => views[element("stage").selectedIndex], least = -10 * floor.decades;

  const map = window.map = metricMap("map", floor.picture?.view ?? floor.bounds);
  ["floor", "risk", "arrows"].forEach((name, at) => map.createPane(name).style.zIndex = 210 + 10 * at);

  function raster(colourOf) {
    const canvas = make("canvas", "", {width: columns, height: rows}), image = new ImageData(columns, rows);
    numbers.forEach((cell, at) => image.data.set(colourOf(cell), 4 * at));
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas.toDataURL();
  }
  const backdrop = floor.picture ?? {url: raster(cell => cell < 0 ? [70, 70, 70, 255] : [255, 255, 255, 255]), bounds: floor.bounds};
  L.imageOverlay(backdrop.url, backdrop.bounds, {pane: "floor", alt: "The map"}).addTo(map);

  const heat = decibels => {
    const share = 1 - decibels / least;
    return share > 0 ? [255 - 105 * share ** 2, 225 - 205 * share, 90 + 10 * share, 40 + 180 * share] : [0, 0, 0, 0];
  };
  const risks = L.imageOverlay("", floor.bounds, {pane: "risk", alt: "The risk"});
  const stops = ticks(0, floor.decades, floor.decades).map(at => heat(least + 10 * at));
  element("scale").style.background =
    `linear-gradient(90deg, ${stops.map(([r, g, b, a]) => `rgb(${r} ${g} ${b} / ${a / 255})`)}), #fff`;

  const arrows = L.gridLayer({pane: "arrows", minZoom: -5});
  arrows.createTile = ({x, y, z}) => {
    const tile = make("canvas", "", {width: 512, height: 512}), pen = tile.getContext("2d"), pixels = size * 2 ** z;
    if (pixels < 9) return tile;
    const across = (left * 2 ** z - 256 * x) / pixels, down = (-top * 2 ** z - 256 * y) / pixels, span = 256 / pixels + 1;
    const arrow = new Path2D("M0-.26 .15 0H.035V.24H-.035V0H-.15z");
    pen.fillStyle = "#444a";
    for (let row = Math.floor(-down); row < span - down; row++) for (let column = Math.floor(-across); column < span - across; column++) {
      const action = view().actions[cellAt(row, column)] ?? -1;
      if (action < 0) continue;
      pen.setTransform(2 * pixels, 0, 0, 2 * pixels, 2 * pixels * (column + across + .5), 2 * pixels * (row + down + .5));
      if (action < 4) { pen.rotate(action * Math.PI / 2); pen.fill(arrow); }
      else if (floor.choices[action] === "stay") pen.fillRect(-.06, -.06, .12, .12);
      else pen.fill(new Path2D("M0-.22 .22 0 0 .22-.22 0z"));
    }
    return tile;
  };

  // Each square of a layout is named, since one label can lie in several places.
  function addRegion({name, colour, hazard, outlines, cells}) {
    const parts = outlines ? [outlines] : cells.length <= 12 ? cells.map(square) : [cells.map(cell => [square(cell)])];
    for (const part of parts.filter(each => each.length)) named(L.polygon(part, {...regionStyle(colour, hazard), interactive: false}), name, hazard).addTo(map);
  }
  floor.regions.forEach(addRegion);
  const labelled = new Set(floor.regions.flatMap(region => region.cells ?? []));
  addRegion({name: "trap", hazard: true, cells: floor.traps.filter(cell => !labelled.has(cell))});

  const route = L.polyline(floor.route.map(centre), {color: "#0b5fc4", weight: 3, interactive: false, className: "route"}).addTo(map);
  const heads = L.layerGroup().addTo(map);
  function pointTheRoute() {
    const points = route.getLatLngs().map(each => map.latLngToLayerPoint(each)), every = Math.ceil(60 / (size * 2 ** map.getZoom()));
    heads.clearLayers();
    for (let at = 1; at < points.length; at += every) {
      const along = points[at].subtract(points[at - 1]).divideBy(points[at].distanceTo(points[at - 1]) || 1), aside = L.point(-along.y, along.x);
      const middle = points[at].add(points[at - 1]).divideBy(2);
      const corners = [[7, 0], [-5, 6], [-5, -6]].map(([ahead, side]) => middle.add(along.multiplyBy(ahead)).add(aside.multiplyBy(side)));
      heads.addLayer(L.polygon(corners.map(each => map.layerPointToLatLng(each)), {stroke: false, fillColor: "#0b5fc4", fillOpacity: 1, interactive: false, className: "head"}));
    }
  }
  map.on("zoomend", pointTheRoute);
  pointTheRoute();
  const dot = (cell, radius, style) => L.circleMarker(centre(cell), {radius, weight: 2, fillOpacity: 1, interactive: false, ...style});
  dot(floor.route[0], 11, {color: "#0b5fc4", fill: false}).addTo(map);

  function describe({lat, lng}) {
    const cell = cellAt(Math.floor((top - lat) / size), Math.floor((lng - left) / size)), decibels = view().risk[cell];
    const risk = decibels <= least ? "under 1 in a million" : decibels > -3 ? `about ${Math.round(100 * 10 ** (decibels / 10))}%`
      : `about 1 in ${(+(10 ** (-decibels / 10)).toPrecision(2)).toLocaleString("en")}`;
    const there = cell < 0 ? "the robot cannot be here" : `${floor.choices[view().actions[cell]] ?? "no action"}; risk ${risk}`;
    element("pointer").textContent = `x ${lng.toFixed(2)} m, y ${lat.toFixed(2)} m: ${there}`;
  }
  map.on("mousemove click", event => describe(event.latlng));
  map.on("moveend", () => map.getContainer().matches(":focus-visible") && describe(map.getCenter()));

  function showStage() {
    risks.setUrl(raster(cell => cell < 0 ? [0, 0, 0, 0] : heat(view().risk[cell])));
    for (const [id, layer] of [["show-risk", risks], ["show-arrows", arrows]]) element(id).checked ? layer.addTo(map) : layer.remove();
    arrows.redraw();
    document.querySelectorAll("#stages .stage").forEach((box, at) => box.classList.toggle("current", at === element("stage").selectedIndex));
    element("map").dataset.stage = view().title;
  }

  const MARKS = {violation: [9, "#d1242f"], trap: [9, "#d1242f"], lap: [7, "#1a7f37"], slip: [3, "#e08a00"]};
  const played = L.layerGroup().addTo(map), slider = element("moment");
  function showMoment() {
    const step = +slider.value, past = floor.run.slice(0, step + 1), [cell, , laps, violations, event] = past[step];
    played.clearLayers().addLayer(L.polyline(past.map(([each]) => centre(each)), {color: "#6639ba", weight: 2, dashArray: "4", interactive: false}));
    for (const [where, , , , what] of past) if (what) played.addLayer(dot(where, MARKS[what][0], {color: "#fff", weight: 1, fillColor: MARKS[what][1], className: what}));
    played.addLayer(dot(cell, 6, {color: "#fff", fillColor: "#6639ba"}));
    const said = {violation: "A violation.", trap: "It is trapped.", slip: "It slipped.", lap: floor.hasLaps ? "A lap ends." : "The task is met."}[event] ?? "";
    element("count").textContent = `Step ${step} of ${slider.max}, ${floor.hasLaps ? `laps ${laps}, ` : ""}violations ${violations}. ${said}`;
    element("map").dataset.step = step;
  }
  function goTo(step) {
    slider.value = step;
    const stage = floor.run[slider.value][1];
    if (stage >= 0 && stage !== element("stage").selectedIndex) { element("stage").selectedIndex = stage; showStage(); }
    showMoment();
  }
  let timer = null;
  function play(on) {
    clearInterval(timer);
    if (on && slider.value === slider.max) goTo(0);
    timer = on && setInterval(() => { goTo(+slider.value + 1); if (slider.value === slider.max) play(false); }, Math.max(30, Math.min(300, 15000 / floor.run.length)));
    element("play").textContent = on ? "Pause" : "Play";
  }
  element("play").onclick = () => play(!timer);
  element("earlier").onclick = () => { play(false); goTo(slider.value - 1); };
  element("later").onclick = () => { play(false); goTo(+slider.value + 1); };
  slider.oninput = () => goTo(slider.value);
  for (const id of ["stage", "show-risk", "show-arrows"]) element(id).onchange = showStage;
  showStages(views.slice(0, floor.drawn), floor.arcs);
  // After Back, a browser restores the controls only once the page has loaded.
  const redraw = () => { showStage(); showMoment(); };
  addEventListener("pageshow", () => setTimeout(redraw));
  redraw();
}
