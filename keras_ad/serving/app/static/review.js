import { request } from "./api.js";
import { $, say, when, whenChanged } from "./dom.js";

const form = $("#review");
const status = $("#review-status");
const saved = (review) => (review ? `Saved ${when(review.reviewed)}.` : "");

export const showReview = whenChanged((id, review) => {
  for (const name of ["decision", "note", "reviewer"]) form[name].value = review?.[name] ?? "";
  say(status, saved(review));
});

export function setUpReview(model, chosenId, onSaved) {
  form.decision.append(...["", ...model.decisions].map((choice) => new Option(choice, choice)));
  form.oninput = () => say(status, "Not saved yet.");
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      const response = await request(`cases/${chosenId()}/review`, {
        method: "PUT",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(Object.fromEntries(new FormData(form))),
      });
      say(status, saved((await response.json()).review));
      onSaved();
    } catch (error) {
      say(status, error.message, true);
    }
  };
}
