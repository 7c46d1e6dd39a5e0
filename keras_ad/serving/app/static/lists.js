import { $, element, percent, whenChanged } from "./dom.js";

function state({ stage, ahead, answer, review }) {
  if (review) return `Reviewed: ${review.decision}`;
  if (answer) return `${answer.likeliest} ${percent(answer.probabilities[answer.likeliest].mean)}`;
  if (stage === "failed") return "No answer";
  return ahead ? `Waiting, ${ahead} ahead` : "Working…";
}

function item(summary, chosenId) {
  const isFlagged = summary.answer?.flagged && !summary.review;
  const link = element(
    "a",
    { href: `#${summary.id}`, ariaCurrent: String(summary.id === chosenId) },
    element("span", {}, summary.subject),
    element("span", { className: isFlagged ? "badge alert" : "badge" }, state(summary)),
  );
  return element("li", {}, link);
}

const listIn = (selector) =>
  whenChanged((cases, chosenId) => {
    const list = $(selector);
    const focused = list.querySelector(":focus")?.hash;
    list.replaceChildren(...cases.map((each) => item(each, chosenId)));
    [...list.querySelectorAll("a")].find((link) => link.hash === focused)?.focus();
  });

const showAll = listIn("#cases");
const showQueue = listIn("#queue");

export function showLists(model, cases, queue, chosenId) {
  const others = model.classes.slice(1).join(" or ");
  const threshold = +(100 * model.threshold).toFixed(4);
  $("#queue-rule").textContent = `Cases with at least ${threshold}% for ${others}.`;
  $("#queue-count").textContent = queue.length || "";
  showQueue(queue, chosenId);
  showAll(cases, chosenId);
}
