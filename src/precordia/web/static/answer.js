// A model's answers, for one patient or a list, and what the model was trained on.
import { bullets, button, card, h, notice, table } from "./dom.js";
import { capitalised, count, percent, rounded, score } from "./words.js";

// Which class is the healthy one is not known, so no decision is red or green.
const DECISIONS = {
  positive: ["Points to this", "busy"],
  negative: ["Points against", "plain"],
  uncertain: ["Uncertain", "mixed"],
  estimated: ["Estimated", "plain"],
  refused: ["No answer", "mixed"],
};
const YES = /^(1|y|yes|t|true|pos|positive|present)$/i;
const LISTED_ROWS = 500;
const SHOWN_EFFECTS = 7;
const LEAST_EFFECT = 0.0005;

/** `values` is the form that was sent, and `openStage` shows a stage's fields. */
export function answerCards(model, result, values, openStage) {
  const byTarget = Map.groupBy(result.predictions, (row) => row.target);
  const cards = [...byTarget].map(([target, rows]) => {
    const [first] = rows;
    const reason = first.reason && capitalised(first.reason);
    if (first.decision === "refused")
      return card(
        h("span.row.spread", {}, target, badge(first)),
        h("p", {}, "The model gives no answer."),
        notice("mixed", reason),
      );
    const likeliest = rows.reduce((best, row) => (row.probability > best.probability ? row : best));
    const effects = result.effects.filter(
      (effect) => effect.target === target && effect.class === (likeliest.class || target),
    );
    return card(
      null,
      rows.map((row) => (isEstimate(row) ? estimate : probability)(model, row)),
      reason && h("p.soft.small", {}, `${reason}.`),
      first.next_test && nextTest(first, openStage),
      drivers(effects, values, rows.length > 1 && likeliest.class, isEstimate(first)),
    );
  });
  return [cards, bullets([`Patient: ${result.predictions[0].patient}`, ...result.notes])];
}

export function answerTable(model, { predictions, notes }, downloads) {
  const patients = (rows) => new Set(rows.map((row) => row.patient)).size;
  const nRefused = patients(predictions.filter((row) => row.decision === "refused"));
  const columns = [
    ["Patient", (row) => row.patient],
    predictions.some((row) => row.visit) && ["Visit", (row) => row.visit],
    ["Outcome", (row) => outcome(model, row)],
    "probability" in predictions[0] && ["Probability", (row) => row.probability !== null && percent(row.probability)],
    "estimate" in predictions[0] && [
      "Estimate (90% interval)",
      (row) => isEstimate(row) && `${rounded(row.estimate, 3)} (${bounds(row)}) ${model.targets[row.target].unit}`,
    ],
    ["Decision", badge],
    model.stages.length > 0 && ["Next test", (row) => row.next_test],
    ["Remarks", (row) => capitalised([row.reason, row.meaning].filter(Boolean).join("; "))],
  ].filter(Boolean);
  const rows = predictions.slice(0, LISTED_ROWS).map((row) => columns.map(([, cell]) => cell(row)));
  const title = count(patients(predictions), "patient") + (nRefused ? `, ${nRefused} with no answer` : "");
  return card(
    null,
    h("div.row.spread", {}, h("h2", {}, title), downloads),
    table(
      "answers",
      "Answers",
      columns.map(([header]) => header),
      rows,
    ),
    bullets([
      ...(rows.length < predictions.length ? [`The first ${LISTED_ROWS} rows. The downloads hold all.`] : []),
      ...notes,
    ]),
  );
}

// A signal's features are named as in "ppg.template_slope".
const inputName = (name) =>
  name.replace(
    /^(ppg|bcg|cpet)\.(.*)/,
    (_, kind, rest) =>
      `${kind.toUpperCase()} ${rest.replace("template", "mean beat").replaceAll("_", " ").replaceAll(".", ": ")}`,
  );
const badge = ({ decision }) => h(`span.badge.${DECISIONS[decision][1]}`, {}, DECISIONS[decision][0]);

/** What a row is of: "disease", "sbp>=140", "diagnosis = Normal", or a number's name. */
function outcome(model, row) {
  const { traits } = model.targets[row.target];
  const isFlag = YES.test(row.class) && Object.keys(traits).length === 2;
  return isFlag || !row.class ? row.target : traits[row.class];
}

const isEstimate = (row) => row.decision === "estimated";
const bounds = (row) => `${rounded(row.low, 3)} to ${rounded(row.high, 3)}`;

function estimate(model, row) {
  const { unit } = model.targets[row.target];
  return h(
    "div.stack.tight",
    {},
    h("h2", {}, `Estimate of ${row.target}`),
    h("p", {}, h("span.probability", {}, rounded(row.estimate, 3)), ` ${unit}`),
    h("p", {}, `90% interval: ${bounds(row)} ${unit}`),
    h("p.soft.small", {}, "For nine in ten patients like the training ones, such an interval holds the true value."),
  );
}

function probability(model, row) {
  const { classes } = model.card.targets[row.target];
  const share = classes[row.class] / Object.values(classes).reduce((sum, patients) => sum + patients);
  // An event's counts leave out those who left follow-up, so their share overstates the usual risk.
  const usual = model.targets[row.target].horizon ? null : share;
  const gauge = h(
    `div.gauge.${DECISIONS[row.decision][1]}`,
    {},
    h("span", { style: { width: `${100 * row.probability}%` } }),
    usual && h("i", { style: { left: `${100 * usual}%` } }),
  );
  return h(
    "div.stack.tight",
    {},
    h("h2", {}, `Probability of ${outcome(model, row)}`),
    h("div.row.spread", {}, h("span.probability", {}, percent(row.probability)), badge(row)),
    gauge,
    row.meaning && h("p", {}, `${capitalised(row.meaning)}.`),
    usual && h("p.soft.small", {}, `The mark is at ${percent(usual)}, its share of the training patients.`),
  );
}

function nextTest({ stage, next_test }, openStage) {
  if (next_test === "settled")
    return notice("busy", h("strong", {}, "No further test. "), `The answer is settled after ${stage}.`);
  if (next_test === "none left")
    return notice("mixed", h("strong", {}, "Still uncertain. "), "Every test that this model knows has been done.");
  return h(
    "div.notice.busy.row.spread",
    {},
    h("p", {}, h("strong", {}, "Next test: "), next_test),
    button("Enter its results", () => openStage(next_test)),
  );
}

function drivers(effects, values, className, isNumber) {
  const largest = effects.filter(({ effect }) => Math.abs(effect) >= LEAST_EFFECT).slice(0, SHOWN_EFFECTS);
  if (!largest.length) return null;
  const reach = Math.abs(largest[0].effect);
  const line = ({ input, effect }) => {
    const share = (50 * Math.abs(effect)) / reach;
    const bar = h("span", { style: { width: `${share}%`, left: `${effect > 0 ? 50 : 50 - share}%` } });
    const value = typeof values.get(input) === "string" && h("span.soft", {}, ` ${values.get(input)}`);
    const points = `${effect > 0 ? "+" : "−"}${isNumber ? rounded(Math.abs(effect), 2) : (100 * Math.abs(effect)).toFixed(1)}`;
    return h(
      "div.effect",
      {},
      h("span", {}, inputName(input), value),
      h(`div.gauge.${effect > 0 ? "raises" : "lowers"}`, {}, bar),
      h("span", {}, points),
    );
  };
  const meaning = `${isNumber ? "In the estimate's unit" : "Percentage points"}, against a typical value of that input. This describes the model, and not causes.`;
  return h(
    "div.stack.tight",
    {},
    h("h3", {}, className ? `What drove ${className}` : "What drove it"),
    largest.map(line),
    h("p.soft.small", {}, meaning),
  );
}

export function trainingCard({ card: about }) {
  const target = ([text, { classes, scores }]) => {
    const groups = Object.entries(classes).map(([name, patients]) => `${name} (${count(patients, "patient")})`);
    return h(
      "p",
      {},
      "For ",
      h("strong", {}, text),
      scores.auroc ? `, it tells apart ${new Intl.ListFormat("en").format(groups)}.` : ", it estimates the number.",
      ` On new patients like these: ${score(scores)}.`,
    );
  };
  const validated = about.validations
    .map(({ cohort, patients }) => `${cohort} (${count(patients, "patient")})`)
    .join(", ");
  return card(
    "About this model",
    h(
      "p",
      {},
      `Trained on ${count(about.patients, "patient")} of `,
      h("strong", {}, about.cohort),
      validated ? `, and validated on ${validated}.` : ", and not yet validated on another cohort.",
    ),
    Object.entries(about.targets).map(target),
    h("p.soft.small", {}, about.intended_use, about.credit && ` Data: ${about.credit}`),
  );
}
