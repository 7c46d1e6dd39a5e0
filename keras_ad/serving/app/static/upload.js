import { request } from "./api.js";
import { $, element, say } from "./dom.js";

const MIB = 2 ** 20;

function field({ name, label, hint, choices }) {
  const options = ["", ...choices].map((choice) => new Option(choice));
  const control = choices.length
    ? element("select", { name }, ...options)
    : element("input", { name, inputMode: "decimal" });
  return element("label", {}, label, control, element("small", {}, hint));
}

function describeScan({ scan, takes_pictures, grid, limits }) {
  const kinds = takes_pictures
    ? "One PNG, JPEG or 2D NIfTI."
    : "T1 as NIfTI, MGZ, an Analyze pair, DICOM files, or a zip or tar of them.";
  const most = `At most ${limits.upload_mib} MiB, ${limits.unpacked_mib} MiB unpacked, and ${limits.files} files.`;
  const aligned = grid && `No raw scan: it must be aligned like the training scans, with ${grid}.`;
  const hints = [scan === "optional" && "Optional.", aligned, kinds, most];
  $("#scan-hint").textContent = hints.filter(Boolean).join(" ");
  $("#scan-field").hidden = scan === "unused";
  $("#scan-field input").required = scan === "required";
}

export function setUpUpload(model, onAccepted) {
  const form = $("#upload");
  const picker = $("#scan-field input");
  const status = $("#upload-status");
  const fields = (group) => model.questions.filter((each) => each.group === group).map(field);

  describeScan(model);
  $("#clinical").append(...fields("clinical"));
  $("#volumes-fields summary").textContent = `Volumes, if measured by ${model.volumes_source}`;
  for (const group of ["volumes", "scan"]) {
    $(`#${group}-fields div`).append(...fields(group));
    $(`#${group}-fields`).hidden = !$(`#${group}-fields label`);
  }

  $("#scan-field").ondragover = (event) => event.preventDefault();
  $("#scan-field").ondrop = (event) => {
    event.preventDefault();
    picker.files = event.dataTransfer.files;
  };

  form.onsubmit = async (event) => {
    event.preventDefault();
    const size = [...picker.files].reduce((sum, file) => sum + file.size, 0);
    if (size > model.limits.upload_mib * MIB) {
      return say(status, `The upload is over the limit of ${model.limits.upload_mib} MiB.`, true);
    }
    $("#upload button").disabled = true;
    say(status, "Uploading…");
    try {
      const response = await request("cases", { method: "POST", body: new FormData(form) });
      form.reset();
      say(status, "");
      onAccepted(await response.json());
    } catch (error) {
      say(status, error.message, true);
    }
    $("#upload button").disabled = false;
  };
}
