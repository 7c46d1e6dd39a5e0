import { $, element, percent, whenChanged } from "./dom.js";

export function dot(share, properties) {
  const made = element("span", { className: "dot", ...properties });
  made.style.left = `${100 * share}%`;
  return made;
}

function row(name, { mean, sd, by_fold }) {
  const bar = element("div", { className: "bar" });
  bar.style.width = `${100 * mean}%`;
  const folds = Object.entries(by_fold).map(([fold, p]) => dot(p, { title: `Fold ${fold}: ${percent(p)}` }));
  const ariaLabel = folds.map(({ title }) => title).join(", ");
  return [
    element("strong", {}, name),
    element("div", { className: "track", role: "img", ariaLabel }, bar, ...folds),
    element("span", {}, percent(mean) + (sd === null ? "" : ` ± ${(100 * sd).toFixed(1)}`)),
  ];
}

export const showAnswer = whenChanged((classes, { likeliest, probabilities, flagged }, notes) => {
  const { mean, sd } = probabilities[likeliest];
  $("#verdict").replaceChildren(
    `Likeliest: ${likeliest}, ${percent(mean)}`,
    element("span", { className: "badge alert" }, flagged ? "Flagged for review" : ""),
  );
  $("#probabilities").replaceChildren(...classes.flatMap((name) => row(name, probabilities[name])));
  $("#spread").textContent =
    (sd === null ? "From one fold's model. " : "Mean ± SD over the folds; each dot is a fold. ") +
    "They are not calibrated, and are not a person's risk.";
  $("#notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
});
