// A Leaflet map in metres, which the report and the editor share. A point is [y, x].
"use strict";
const element = id => document.getElementById(id);

function make(tag, text = "", attributes = {}, namespace = "http://www.w3.org/1999/xhtml") {
  const made = document.createElementNS(namespace, tag);
  made.textContent = text;
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
const makeSvg = (tag, attributes, text = "") => make(tag, text, attributes, "http://www.w3.org/2000/svg");

// Round numbers from low to high, about so many of them.
function ticks(low, high, count) {
  const rough = (high - low || 1) / Math.max(count, 1), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough * .999), found = [];
  for (let at = Math.ceil(low / step); at * step <= high + step / 1e6; at++) found.push(+(at * step).toPrecision(12));
  return found;
}

function metricMap(id, view) {
  const map = L.map(id, {
    crs: L.CRS.Simple, minZoom: -5, maxZoom: 10, zoomSnap: 0, zoomDelta: .7, attributionControl: false,
    zoomControl: false, zoomAnimation: false, fadeAnimation: false,
  });
  L.control.zoom({position: "topright"}).addTo(map);
  const axes = map.getContainer().appendChild(make("div", "", {class: "axes", "aria-hidden": "true"}));
  map.on("move zoom resize", () => {
    const shown = map.getBounds(), size = map.getSize();
    const mark = (axis, side, value, pixels) => make("span", `${value} m`, {class: axis, style: `${side}: ${pixels}px`});
    const across = ticks(shown.getWest(), shown.getEast(), size.x / 80).map(x => [x, map.latLngToContainerPoint([0, x]).x]);
    const up = ticks(shown.getSouth(), shown.getNorth(), size.y / 60).map(y => [y, map.latLngToContainerPoint([y, 0]).y]);
    axes.replaceChildren(
      ...across.map(each => mark("x", "left", ...each)),
      ...up.filter(([, pixels]) => pixels < size.y - 32).map(each => mark("y", "top", ...each)));
  });
  map.fitBounds(view, {padding: [24, 18]});
  const stripes = makeSvg("pattern", {id: "stripes", width: 9, height: 9, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)"});
  stripes.append(makeSvg("rect", {width: 9, height: 9, fill: "#d1242f22"}), makeSvg("rect", {width: 3, height: 9, fill: "#d1242f"}));
  document.body.appendChild(makeSvg("svg", {width: 0, height: 0, style: "position: absolute"})).append(stripes);
  return map;
}

const regionStyle = (colour, hazard) => hazard
  ? {color: "#d1242f", weight: 2, fillColor: "url(#stripes)", fillOpacity: .8}
  : {color: colour, weight: 2, fillColor: colour, fillOpacity: .3};

// Leaflet takes a string for HTML, so a name goes in as an element.
function named(layer, name, hazard) {
  const options = {permanent: true, direction: "center", className: hazard ? "name hazard" : "name", opacity: 1, offset: [0, -16]};
  return layer.bindTooltip(make("span", hazard ? `⚠ ${name}` : name), options);
}
