import { $, element, whenChanged } from "./dom.js";
import { fetchPicture, showPictures } from "./pictures.js";

const STEP_OF_KEY = {
  ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1,
  PageUp: 5, PageDown: -5, End: Infinity, Home: -Infinity,
};
// A trackpad sends many small turns, and a mouse one large one.
const WHEEL_PIXELS_A_SLICE = 30;
const SLICES_FETCHED_AHEAD = 2;

const slider = $("#slice");
const [scan, heat] = [$("#scan-slice"), $("#heat-slice")];
let labels = [];
let turned = 0;

function goTo(place) {
  const number = Math.min(Math.max(place, 0), labels.length - 1);
  slider.value = number;
  slider.ariaValueText = $("#slice-label").textContent = labels[number];
  scan.alt = `The scan under its heat map. ${labels[number]}`;
  showPictures([scan, `scan-${number}.png`], [heat, `heat-${number}.png`]);
  for (const near of labels.keys()) {
    if (Math.abs(near - number) > SLICES_FETCHED_AHEAD) continue;
    for (const kind of ["scan", "heat"]) fetchPicture(`${kind}-${near}.png`);
  }
}

export const showHeatMap = whenChanged((id, map, whyNone) => {
  $("#viewer").hidden = !map;
  $("#heat-title").textContent = map?.title ?? "Heat map";
  $("#heat-caption").textContent = map?.caption ?? (whyNone ? `There is none. ${whyNone}` : "It follows shortly.");
  for (const image of [scan, heat]) image.removeAttribute("src");
  if (!map) return;
  labels = map.slices;
  slider.max = labels.length - 1;
  slider.disabled = labels.length < 2;
  $("#sides").hidden = !map.left_is_left;
  $("#scale").style.background = `linear-gradient(90deg, ${map.colours})`;
  $("#ticks").replaceChildren(...map.ticks.map((tick) => element("span", {}, tick)));
  goTo(map.strongest);
});

slider.oninput = () => goTo(slider.valueAsNumber);

$("#screen").onkeydown = (event) => {
  if (!(event.key in STEP_OF_KEY)) return;
  event.preventDefault();
  goTo(slider.valueAsNumber + STEP_OF_KEY[event.key]);
};

$("#screen").onwheel = (event) => {
  if (event.ctrlKey || slider.disabled) return;
  event.preventDefault();
  turned += event.deltaY;
  if (Math.abs(turned) < WHEEL_PIXELS_A_SLICE) return;
  goTo(slider.valueAsNumber - Math.sign(turned));
  turned = 0;
};

const applyOpacity = () => (heat.style.opacity = $("#opacity").value / 100);
$("#opacity").oninput = applyOpacity;
applyOpacity();
