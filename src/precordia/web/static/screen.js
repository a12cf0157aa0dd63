// Screen one patient or a list, with one of the models at hand.
import { trainingCard } from "./answer.js";
import { call, save, send } from "./api.js";
import { button, card, checkbox, field, fill, h, heading, notice, segments, select, working } from "./dom.js";
import { keptForm } from "./kept.js";
import { listForm } from "./list.js";
import { patientForm } from "./patient.js";
import { dated } from "./words.js";

const SERVED = "served";
const LEAD = "For research use. What you enter stays in this tab, until you clear it or close the tab.";
const VIEWS = [
  ["patient", "One patient"],
  ["list", "A list of patients"],
];

export async function screenPage({ root, id, view, about }) {
  const studies = (await call("GET", "studies")).filter((study) => study.files.includes("model.precordia"));
  const named = (study) => [
    study.id,
    `${study.name}: ${study.verdicts.map((verdict) => verdict.target).join(", ")} (${dated(study.created)})`,
  ];
  const models = [
    ...(about.serves_model ? [[SERVED, "The model that this server was started with"]] : []),
    ...studies.map(named),
  ];
  if (!models.length) {
    const empty = h(
      "div.card.stack.empty",
      {},
      h("h2", {}, "There is no model yet"),
      h("p", {}, "Run a study to make one."),
      h("a.button.primary", { href: "#/studies" }, "Run a study"),
    );
    return fill(root, heading("Screen a patient", LEAD), empty);
  }
  const [chosen, isList] = [id ?? models[0][0], view === "list"];
  const prefix = chosen === SERVED ? "" : `studies/${chosen}/`;
  const model = await call("GET", `${prefix}model`);
  const go = (modelId, viewName) => (location.hash = `#/screen/${modelId}/${viewName}`);
  const shownView = isList ? "list" : "patient";
  const picker = select("model", models, chosen, (modelId) => go(modelId, shownView));
  const kept = keptForm(`screen/${chosen}/${shownView}`);
  const { form, answer } = screening(isList ? listForm : patientForm, model, prefix, kept);
  fill(
    root,
    heading("Screen a patient", LEAD, models.length > 1 && field("Model", picker)),
    model.cautions.length > 0 && notice("mixed", model.cautions.join(" ")),
    segments("view", "Who is screened", VIEWS, shownView, (viewName) => go(chosen, viewName)),
    h(isList ? "div.stack" : "div.split.screening", {}, form, answer, trainingCard(model)),
  );
}

/**
 * A form and the place of its answer. `makeForm` gives the form's `fields`, a `prompt` for the empty answer, its
 * `request` as a body and a query, the way to `show` a result, and what to do `onproblem`.
 */
function screening(makeForm, model, prefix, kept) {
  const answer = h("div.stack.answer", { "aria-live": "polite", tabIndex: -1 });
  const form = h("form.stack", { onsubmit, oninput: clearAnswer, "aria-label": "Who is screened" });
  let parts, latest;

  // An answer must never stand beside values that it was not given.
  function clearAnswer() {
    latest = null;
    fill(answer, h("p.card.empty", {}, parts.prompt));
  }

  function draw() {
    parts = makeForm(model, kept, clearAnswer);
    const label = h("span.small", {}, "Answer even if unlike the training data");
    const acceptShift = checkbox("accept-shift", label, kept.values.accept_shift, (isOn) =>
      kept.set("accept_shift", isOn),
    );
    const clear = button("Clear", () => {
      kept.clear();
      draw();
    });
    const actions = h("div.row", {}, clear, h("button.primary", {}, "Screen"));
    fill(form, parts.fields, h("div.card.row.spread.launch", {}, acceptShift, actions));
    clearAnswer();
  }

  async function answered(attempt) {
    const { body, query } = parts.request();
    const common = [...query, ["advice", "page"], ["accept_shift", Boolean(kept.values.accept_shift)]];
    const predict = (format) => {
      const options = common.filter(([name]) => name !== "explain" || format === "json");
      return send("POST", `${prefix}predict?${new URLSearchParams([...options, ["format", format]])}`, body);
    };
    const download = (label, format, name) => button(label, async () => save(await predict(format), name));
    const downloads = h(
      "div.row",
      {},
      download("Download as CSV", "csv", "predictions.csv"),
      download("Download for Excel", "xlsx", "predictions.xlsx"),
      download("Download as FHIR", "fhir", "risk-assessment.json"),
    );
    const result = await (await predict("json")).json();
    return attempt === latest && parts.show(result, body, downloads);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const attempt = (latest = {});
    fill(answer, card(null, working("Working it out")));
    const cards = await answered(attempt).catch((error) => {
      if (attempt === latest) parts.onproblem(error);
      return notice("poor", error.message);
    });
    if (attempt !== latest) return;
    fill(answer, cards);
    answer.scrollIntoView({ block: "nearest" });
  }

  draw();
  return { form, answer };
}
