// Record text only ever becomes text nodes, never markup.
const $ = (id) => document.getElementById(id);
const ANSWERS = { y: "yes", n: "no", u: "unsure" };
const POLL_MS = 3000;

let job; // {name, may_vote}
let state; // the job's progress, as the server last gave it
let waiting = []; // the questions in hand; the first is on screen
let answered = []; // for undo
let shownKey;
let sending = Promise.resolve(); // calls go out one after another, so an undo never overtakes its vote
let unsent = 0;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = !text;
}

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json", "X-Crowder": "1" }, body: JSON.stringify(body) };
  const reply = await fetch(path, body ? post : {});
  const found = await reply.json().catch(() => ({}));
  if (!reply.ok) throw Object.assign(new Error(found.detail ?? reply.statusText), { status: reply.status });
  return found;
}

const at = (path, query) => `jobs/${encodeURIComponent(job.name)}/${path}${query ? "?" + new URLSearchParams(query) : ""}`;
const reported = (work) => (...given) => work(...given).catch((error) => notify(error.message));

function showPair(table, left, right, rows) {
  const cell = (runs, image) =>
    element("td", { dir: "auto" }, ...runs.map(([text, differs]) => {
      if (image && /^(https?:\/\/|data:image\/)/i.test(text)) return element("img", { src: text, alt: "The record's image" });
      return differs ? element("mark", {}, text) : text;
    }));
  table.replaceChildren(
    element("tr", {}, element("th", {}), element("th", {}, left), element("th", {}, right)),
    ...rows.map((row) => element("tr", {}, element("th", {}, row.field), cell(row.left, row.image), cell(row.right, row.image))),
  );
}

async function entitiesOf(...records) {
  const found = await Promise.all(records.map((record) => call(at("entity", { record }))));
  const distinct = found[0].entity === found[1].entity ? found.slice(1) : found;
  return distinct.map(({ entity, size, members }) =>
    element("div", {},
      element("h2", {}, `Entity ${entity}: ${size} ${size === 1 ? "record" : "records"}`),
      element("ul", {}, ...members.map(({ id, fields }) =>
        element("li", {}, ...[id, ...Object.values(fields)].filter(Boolean).map((text) => element("bdi", {}, text.slice(0, 200))))))));
}

// Answering

const HELD_BACK = "input held back";

function whyEmpty() {
  if (state.crowd !== "review") return `This job's questions go to its ${state.crowd} crowd.`;
  if (!job.may_vote) return "You may look at this job, but not answer.";
  if (unsent) return "Fetching the next question…";
  if (state.open_questions) return "The open questions are with other people.";
  if (state.reserved_questions) return "The next questions are chosen, and show once they are approved and posted.";
  if (state.stop_reason === HELD_BACK) return "No more questions come until the input is repaired or accepted.";
  if (["cancelled", "not approved"].includes(state.stop_reason)) return `The last questions were ${state.stop_reason}. The next run asks again.`;
  if (!state.budget_left) return "All done: the budget is spent. Thank you.";
  if (state.stop_reason && state.stop_reason !== "waiting for people") return `All done: ${state.stop_reason}. Thank you.`;
  return "Choosing the next questions from your answers…";
}

function render() {
  if (!state) return;
  const [question] = waiting;
  const answers = state.answers + unsent;
  const estimate = state.estimated_f1 === null ? [] : [`estimated F1 ${state.estimated_f1.toFixed(3)}, from ${state.first_estimate.toFixed(3)}`];
  $("figures").textContent = [
    `${answers}${state.budget === null ? "" : ` of ${state.budget}`} answers`,
    `${state.records.toLocaleString()} records in ${state.entities.toLocaleString()} entities`,
    ...estimate,
    ...(state.estimated_f1 < state.first_estimate ? ["answers have raised doubts, which the next ones test"] : []),
    ...(state.stop_reason === HELD_BACK ? ["the latest input was held back as suspect"] : []),
  ].join(" · ");
  Object.assign($("bar"), { max: state.budget || answers + state.open_questions || 1, value: answers });
  $("instructions").textContent = state.instructions;
  $("question").hidden = !question;
  $("empty").hidden = Boolean(question);
  $("empty").textContent = whyEmpty();
  for (const button of $("choices").children) button.disabled = button.dataset.key === "z" ? !answered.length : !question;
  if (question?.key !== shownKey) {
    shownKey = question?.key;
    $("members").replaceChildren();
    if (question) showPair($("pair"), question.left, question.right, question.rows);
  }
}

async function refill() {
  const asked = job;
  const found = await call(at("queue"), {});
  if (asked !== job || unsent) return; // a vote is on its way, and its own refill follows
  state = found;
  // What is on screen stays there, so that a key never lands on a question that was not read.
  const current = waiting.slice(0, 1);
  waiting = [...current, ...found.questions.filter(({ key }) => key !== current[0]?.key)];
  render();
}

function send(key, answer) {
  const path = at("votes");
  unsent += 1;
  sending = sending.then(async () => {
    for (;;) {
      try {
        await call(path, { key, answer });
        notify("");
        break;
      } catch (error) {
        const final = error.status >= 400 && error.status < 500 && error.status !== 401;
        const advice = error.status === 401 ? "Log in again in another tab." : "Keep this page open.";
        notify(final ? error.message : `Your last answers are not saved yet. ${advice}`);
        if (final) break;
        await new Promise((resume) => setTimeout(resume, POLL_MS));
      }
    }
    unsent -= 1;
    if (!unsent) await refill().catch(() => {});
  });
}

async function press(key) {
  const [question] = waiting;
  if (key === "z" && answered.length) {
    const last = answered.pop();
    waiting = [last, ...waiting.filter((other) => other.key !== last.key)];
    send(last.key, null);
  } else if (key in ANSWERS && question) {
    answered.push(waiting.shift());
    send(question.key, ANSWERS[key]);
  } else if (key === "m" && question) {
    const lists = $("members").childElementCount ? [] : await entitiesOf(question.left, question.right);
    if (question.key === shownKey) $("members").replaceChildren(...lists);
  }
  render();
}

// Explaining and correcting

async function explain() {
  const pair = Object.fromEntries(new FormData($("lookup")));
  const found = await call(at("explanation", pair));
  const [left, right] = found.records.map(({ id }) => id);
  notify("");
  $("explanation").hidden = false;
  $("verdict").textContent = found.together ? `Together, in entity ${found.entities[0]}` : `Apart, in entities ${found.entities.join(" and ")}`;
  $("reasons").replaceChildren(...found.reasons.map((reason) => element("li", {}, reason)));
  showPair($("explained"), left, right, found.rows);
  for (const action of ["merge", "split"]) {
    $(action).disabled = !job.may_vote;
    $(action).onclick = reported(async () => {
      const { overrules } = await call(at("decisions"), { action, left, right });
      await Promise.all([explain(), listDecisions()]);
      notify(`Saved. It takes effect in the next round.${overrules.length ? ` It overrules decision ${overrules.join(", ")}.` : ""}`);
    });
  }
  $("entities").replaceChildren(...(await entitiesOf(left, right)));
}

async function listDecisions() {
  const rows = (await call(at("decisions"))).map((decision) => {
    const { number, undone, overruled_by: later } = decision;
    const undo = reported(() => call(at("undo"), { number }).then(listDecisions));
    const standing = undone ? `undone ${undone}` : later.length ? `overruled by ${later.join(", ")}` : "holds";
    const button = undone || !job.may_vote ? "" : element("button", { onclick: undo }, "Undo");
    const cells = [number, `${decision.action} ${decision.left} and ${decision.right}`, decision.by, decision.at, standing, button];
    return element("tr", {}, ...cells.map((content) => element("td", {}, content)));
  });
  $("decisions").replaceChildren(...(rows.length ? rows : [element("tr", {}, element("td", {}, "None yet."))]));
}

// Starting

async function choose(chosen) {
  [job, state, waiting, answered] = [chosen, undefined, [], []];
  $("job").value = job.name;
  $("report").href = at("report");
  $("explanation").hidden = true;
  await Promise.all([refill(), listDecisions()]);
}

async function start() {
  const { user, jobs } = await call("jobs");
  $("user").textContent = user;
  if (!jobs.length) return notify("There is no job to show. A job appears here once its DAG has run, if you may see that DAG.");
  $("job").append(...jobs.map(({ name }) => element("option", {}, name)));
  $("job").onchange = reported(() => {
    $("job").blur();
    return choose(jobs[$("job").selectedIndex]);
  });
  $("lookup").onsubmit = reported((event) => {
    event.preventDefault();
    return explain();
  });
  for (const button of $("choices").children) button.onclick = reported(() => press(button.dataset.key));
  const tabs = document.querySelectorAll("[data-view]");
  for (const tab of tabs) {
    tab.onclick = reported(() => {
      for (const other of tabs) {
        other.ariaCurrent = other === tab ? "page" : null;
        $(other.dataset.view).hidden = other !== tab;
      }
      return listDecisions();
    });
  }
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
    if (!typing && !event.repeat && !$("answer").hidden) reported(press)(event.key.toLowerCase());
  });
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
  await choose(jobs.find(({ name }) => name === new URLSearchParams(location.search).get("job")) ?? jobs[0]);
  focus(); // inside Airflow's frame, the keys should work without a click
  setInterval(() => {
    if (!document.hidden && !unsent) sending = sending.then(refill).catch(() => {});
  }, POLL_MS);
}

reported(start)();
