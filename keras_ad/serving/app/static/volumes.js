import { dot } from "./answer.js";
import { $, element, whenChanged } from "./dom.js";

const UNUSUAL_SD = 2;
const TRACK_SD = 4;

const cm3 = (mm3) => (mm3 / 1000).toFixed(mm3 < 100_000 ? 2 : 0);

function comparison(controls, z) {
  if (z === null) return [element("td", { colSpan: 3 }, "no comparison")];
  const tone = Math.abs(z) > UNUSUAL_SD ? "alert" : "";
  const share = Math.min(Math.max(0.5 + z / (2 * TRACK_SD), 0), 1);
  const track = element("div", { className: "track norm" }, dot(share, { className: `dot ${tone}` }));
  const digits = controls.mean < 100_000 ? 2 : 0;
  return [
    element("td", {}, `${cm3(controls.mean)} ± ${(controls.sd / 1000).toFixed(digits)}`),
    element("td", { className: tone }, `${z > 0 ? "+" : ""}${z.toFixed(1)}`),
    element("td", {}, track),
  ];
}

export const showVolumes = whenChanged(({ note, rows }) => {
  const compares = rows.some(({ z }) => z !== null);
  const headings = ["Structure", "cm³", ...(compares ? ["Controls", "z", "±2 SD"] : [])];
  const lines = rows.map(({ label, mm3, controls, z }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, label),
      element("td", {}, cm3(mm3)),
      ...(compares ? comparison(controls, z) : []),
    ),
  );
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  $("#volumes table").replaceChildren(element("thead", {}, head), element("tbody", {}, ...lines));
  $("#volumes table").hidden = !rows.length;
  $("#volumes small").textContent = note;
});
