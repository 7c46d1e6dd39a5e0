import { showAnswer } from "./answer.js";
import { $, element, when, whenChanged } from "./dom.js";
import { keepPicturesOf, showPictures } from "./pictures.js";
import { showReview } from "./review.js";
import { showHeatMap } from "./viewer.js";
import { showVolumes } from "./volumes.js";

const STAGES = {
  waiting: ["Queue", "Next in the queue."],
  preparing: ["Preparation", "Preparing and checking the case…"],
  predicting: ["Probabilities", "Asking each fold's model…"],
  explaining: ["Heat map", "Drawing the heat map…"],
};

const showProgress = whenChanged((stage, ahead) => {
  const place = Object.keys(STAGES).indexOf(stage);
  $("#progress").hidden = place < 0;
  if (place < 0) return;
  const steps = Object.values(STAGES).map(([name], at) =>
    element("li", { className: at <= place ? "reached" : "", ariaCurrent: at === place ? "step" : null }, name),
  );
  $("#stages").replaceChildren(...steps);
  $("#stage").textContent = ahead ? `Waiting, with ${ahead} ahead in the queue.` : STAGES[stage][1];
});

const showHeading = whenChanged((subject, given, reason) => {
  $("#subject").textContent = subject;
  $("#given").textContent = given;
  $("#reason").textContent = reason ? `No probability. ${reason}` : "";
});

const showQc = whenChanged((id, hasPicture) => {
  $("#qc").hidden = !hasPicture;
  $("#qc img").removeAttribute("src");
  if (hasPicture) showPictures([$("#qc img"), "qc.jpg"]);
});

function given({ questions }, { created, scan, values }) {
  const known = questions.filter(({ name }) => name in values);
  return [
    when(created),
    scan === "." ? "DICOM series" : scan,
    ...known.map(({ name, label }) => `${label} ${values[name]}`),
  ].filter(Boolean).join(" · ");
}

export function showCase(model, shown) {
  $("#case").hidden = !shown;
  $("#no-case").hidden = Boolean(shown);
  keepPicturesOf(shown?.id);
  showQc(shown?.id, shown?.has_qc_picture);
  showHeatMap(shown?.id, shown?.heat_map, shown?.no_heat_map);
  if (!shown) return;
  showHeading(shown.subject, given(model, shown), shown.reason);
  showProgress(shown.stage, shown.ahead);
  $("#results").hidden = !shown.answer;
  if (!shown.answer) return;
  showAnswer(model.classes, shown.answer, shown.notes);
  showVolumes(shown.volumes);
  showReview(shown.id, shown.review);
}
