import { fileUrl, get, request } from "./api.js";
import { showCase } from "./case.js";
import { $, element, whenChanged } from "./dom.js";
import { showLists } from "./lists.js";
import { setUpReview } from "./review.js";
import { setUpUpload } from "./upload.js";

const CASES_AT_A_TIME = 50;
const BUSY_MS = 700;
const IDLE_MS = 4000;

let model;
let timer;
let latest = 0;
let listed = CASES_AT_A_TIME;

const chosenId = () => location.hash.match(/^#([0-9a-f]+)$/)?.[1];
const showTrouble = whenChanged((message) => ($("#trouble").textContent = message));

function setUp() {
  const folds = model.folds.length > 1 ? `mean of ${model.folds.length} folds` : `fold ${model.folds}`;
  $("#model").textContent = [model.name, model.network, model.classes.join(" / "), folds].join(" · ");
  $("#warnings").textContent = model.warnings.join(" ");
  setUpUpload(model, (accepted) => (location.hash = accepted.id));
  setUpReview(model, chosenId, refresh);
}

function getChosen() {
  const id = chosenId();
  return id && get(`cases/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  let isBusy = true;
  try {
    const [served, cases, queue, chosen] = await Promise.all([
      get("model"), get(`cases?limit=${listed}`), get("review-queue"), getChosen(),
    ]);
    if (turn !== latest) return;
    if (!model) {
      model = served;
      setUp();
    }
    // The server has been started again, with another model or other limits.
    if (JSON.stringify(served) !== JSON.stringify(model)) return location.reload();
    showLists(model, cases, queue, chosenId());
    $("#older").hidden = cases.length < listed;
    showCase(model, chosen);
    showTrouble("");
    isBusy = cases.some(({ stage }) => stage !== "done" && stage !== "failed");
  } catch (error) {
    if (turn !== latest) return;
    showTrouble(error.message);
  }
  timer = setTimeout(refresh, isBusy ? BUSY_MS : IDLE_MS);
}

function onClick(selector, act) {
  $(selector).onclick = () => act().catch((error) => showTrouble(error.message));
}

onClick("#export", async () => {
  const href = await fileUrl("reviews.csv");
  element("a", { href, download: "reviews.csv" }).click();
  setTimeout(URL.revokeObjectURL, IDLE_MS, href);
});
onClick("#delete", async () => {
  if (!confirm(`Delete ${$("#subject").textContent}, with its files and review?`)) return;
  await request(`cases/${chosenId()}`, { method: "DELETE" });
  location.hash = "";
});
onClick("#older", () => {
  listed += CASES_AT_A_TIME;
  return refresh();
});
addEventListener("hashchange", async () => {
  // Or a click in this moment would act on another case than the one that is seen.
  showCase(model, null);
  await refresh();
  $("#subject").focus();
});
refresh();
