// The editor's map: the tools that draw on it, and the draft's regions, which can be moved and reshaped.

const map = window.map = metricMap("map", data.picture.view);
map.createPane("floor").style.zIndex = 210;
L.imageOverlay(data.picture.url, data.picture.bounds, {pane: "floor", alt: "The map"}).addTo(map);
map.pm.setGlobalOptions({snappable: false, tooltips: false, allowSelfIntersection: false});
const drawn = L.layerGroup().addTo(map), marks = L.layerGroup().addTo(map);
const COLOURS = ["#0969da", "#1a7f37", "#8250df", "#9a6700", "#0e8a8a", "#bf3989"];
const colourOf = name => draft.regions[name].forbidden ? "#d1242f" : COLOURS[Object.keys(draft.regions).indexOf(name) % COLOURS.length];
const xy = ({lat, lng}) => [+lng.toFixed(2), +lat.toFixed(2)];
const pin = (text, kind) => L.divIcon({html: text, className: `pin ${kind}`, iconSize: [24, 24]});
let tool = null, selected = null;

const TOOLS = {
  "Start": ["Marker", "Click where the robot starts."],
  "Place": ["Rectangle", "Click two opposite corners of the place."],
  "Point": ["Marker", "Click the point."],
  "Forbidden area": ["Rectangle", "Click two opposite corners of the area."],
  "Polygon": ["Polygon", "Click each corner, and then the first again."],
};

function choose(name) {
  map.pm.disableDraw();
  tool = name;
  for (const button of document.querySelectorAll("[data-tool]")) button.setAttribute("aria-pressed", button.dataset.tool === tool);
  element("hint").textContent = tool ? TOOLS[tool][1] : "Choose a tool, or click a region.";
  if (tool && TOOLS[tool][0] !== "Marker") map.pm.enableDraw(TOOLS[tool][0]);
  map.getContainer().style.cursor = tool ? "crosshair" : "";
  showDraft();
}

// `points` has one for a start or a point, and else the corners.
function place(points) {
  const used = tool;
  choose(null);
  change(() => {
    if (used === "Start") return draft.world.start_position = xy(points[0]);
    const name = freeName({"Point": "point", "Forbidden area": "keep_out"}[used] ?? "place");
    draft.regions[name] = used === "Point" ? {point: xy(points[0])} : {polygon: points.flatMap(xy)};
    if (used === "Forbidden area") draft.regions[name].forbidden = true;
  });
}

function layerOf(region) {
  if (region.point) return L.circle([...region.point].reverse(), {radius: region.radius ?? .25});
  if (region.mask) return L.polygon(data.masks[region.mask] ?? []);
  return L.polygon((region.polygon ?? []).flatMap((x, at, all) => at % 2 ? [] : [[all[at + 1], x]]));
}

function showDraft() {
  drawn.clearLayers();
  const hazardsLast = Object.entries(draft.regions).sort(([, one], [, other]) => !!one.forbidden - !!other.forbidden);
  for (const [name, region] of hazardsLast) {
    const layer = layerOf(region);
    L.setOptions(layer, {...regionStyle(colourOf(name), region.forbidden), interactive: !tool, bubblingMouseEvents: false});
    drawn.addLayer(named(layer, name, region.forbidden));
    if (region.yaw != null) {
      const [x, y] = region.point, length = 1.6 * (region.radius ?? .25);
      drawn.addLayer(L.polyline([[y, x], [y + length * Math.sin(region.yaw), x + length * Math.cos(region.yaw)]], {color: colourOf(name), interactive: false}));
    }
    layer.on("click", () => { if (selected !== name) { selected = name; showDraft(); } });
    if (name !== selected || region.mask || tool) continue;
    // Geoman is still at work on the layer when it reports, so the draft changes a moment later.
    const keep = keys => setTimeout(() => change(() => Object.assign(draft.regions[name], keys)));
    if (region.point) {
      const handle = L.marker(layer.getLatLng(), {draggable: true, icon: pin("+", ""), title: `Move ${name}`});
      drawn.addLayer(handle.on("dragend", () => keep({point: xy(handle.getLatLng())})));
    } else {
      layer.on("pm:edit", () => keep({polygon: layer.getLatLngs()[0].flatMap(xy)})).pm.enable();
      const middle = layer.getCenter(), handle = L.marker(middle, {draggable: true, icon: pin("+", ""), title: `Move ${name}`});
      const moved = each => xy({lat: each.lat + handle.getLatLng().lat - middle.lat, lng: each.lng + handle.getLatLng().lng - middle.lng});
      drawn.addLayer(handle.on("dragend", () => keep({polygon: layer.getLatLngs()[0].flatMap(moved)})));
    }
  }
  if (draft.world.start_position) {
    const start = L.marker([...draft.world.start_position].reverse(), {draggable: !tool, interactive: !tool, icon: pin("S", ""), title: "The start"});
    drawn.addLayer(start.on("dragend", () => setTimeout(() => change(() => draft.world.start_position = xy(start.getLatLng())))));
  }
}

function showGap(gap) {
  marks.clearLayers();
  if (gap) marks.addLayer(L.marker([gap[1], gap[0]], {icon: pin("!", "gap"), title: "The robot does not fit here", interactive: false}));
}

let fits = null, fitsFor;
async function showWhereItFits() {
  const start = draft.world.start_position ?? null;
  if (`${start}` === fitsFor) return;
  const asked = fitsFor = `${start}`, answer = await ask("fits", {start});
  if (asked !== fitsFor || answer.error) return;
  fits?.remove();
  fits = L.imageOverlay(answer.url, answer.bounds, {pane: "floor", alt: "Where the robot fits"}).addTo(map);
}

map.on("pm:create", ({layer}) => { const corners = layer.getLatLngs()[0]; layer.remove(); setTimeout(() => place(corners)); });
map.on("click", ({latlng}) => {
  if (tool && TOOLS[tool][0] === "Marker") place([latlng]);
  else if (!tool && selected) { selected = null; showDraft(); }
});
map.getContainer().addEventListener("keydown", event => {
  if (event.key !== "Enter" || !tool) return;
  const middle = map.getCenter(), square = [[-1, -1], [-1, 1], [1, 1], [1, -1]].map(([y, x]) => L.latLng(middle.lat + y / 2, middle.lng + x / 2));
  place(TOOLS[tool][0] === "Marker" ? [middle] : square);
});
for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => choose(tool === button.dataset.tool ? null : button.dataset.tool);
listeners.push(showDraft, showWhereItFits);
choose(null);
