// The console's behaviour. Every view is built and escaped by the server; this fetches views, moves
// through the queue, and sends decisions. It never builds markup.

const REFRESH_MS = 5000;
const QUEUES = ["holds", "shadow"];

/** @type {(selector: string) => HTMLElement | null} */
const one = (selector) => document.querySelector(selector);
/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));
/** @type {(id: string) => HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(element: Element | null | undefined) => string} */
const idOf = (element) => element?.closest("[data-id]")?.getAttribute("data-id") ?? "";
const listed = () => all("#queue li").map(idOf);

const dialog = /** @type {HTMLDialogElement} */ (part("confirm"));
// The page's policy allows one way to turn a string into elements, and `show` alone uses it.
const trusted = Reflect.get(window, "trustedTypes")?.createPolicy("view", { createHTML: String });

/** @type {Set<string>} */
const selected = new Set();
/** @type {Map<string, object>} The latest request for each part of the page. */
const latest = new Map();
const state = { tab: "holds", current: "", moreRows: 0, moreText: 0, busy: false };

/** @type {(words: string, tone?: string) => void} */
function say(words, tone = "ok") {
  part("notice").textContent = words;
  part("notice").dataset.tone = tone;
}

/** @type {(path: string, method?: string) => Promise<Response>} */
async function request(path, method = "GET") {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const reply = await fetch(path, { method, headers }).catch(() => null);
  if (reply?.ok) return reply;
  throw new Error(reply ? await reply.text() : "the console has stopped", { cause: reply?.status });
}

/** @type {(id: string, path: string) => Promise<void>} */
async function show(id, path) {
  const ticket = {};
  latest.set(id, ticket);
  const view = path && (await (await request(path)).text());
  if (latest.get(id) === ticket) part(id).innerHTML = trusted?.createHTML(view) ?? view;
}

/** Makes the queue show what is current and what is selected. */
function paint() {
  for (const row of all("#queue li")) {
    row.ariaCurrent = String(idOf(row) === state.current);
    row.querySelectorAll("input").forEach((box) => (box.checked = selected.has(idOf(row))));
  }
  const box = one("#all");
  if (box instanceof HTMLInputElement) box.checked = selected.size === listed().length;
  one("#bulk")?.toggleAttribute("hidden", selected.size === 0);
  one("#selected")?.replaceChildren(selected.size ? `${selected.size} selected` : "");
}

/** @type {(id: string, more?: number) => Promise<void>} */
async function open(id, more = 0) {
  Object.assign(state, { current: id, moreText: more });
  paint();
  one("#queue [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  document.body.classList.toggle("reading", id !== "" && document.body.matches(".reading"));
  await show("view", id && `/holds/${id}?more=${more}`);
  if (more === 0) part("view").scrollTo(0, 0);
}

async function refresh() {
  show("status", "/status").catch(() => part("status").replaceChildren());
  if (!QUEUES.includes(state.tab)) return;
  await show("queue", `/queue/${state.tab}?more=${state.moreRows}`);
  const ids = new Set(listed());
  selected.forEach((id) => ids.has(id) || selected.delete(id));
  paint();
  // What is being read is never swapped for something else, which the next key would then decide.
  if (!state.current && ids.size) await open(listed()[0]);
}

async function navigate() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", "/");
  }
  const links = all("nav a");
  const link = links.find((link) => link.getAttribute("href") === location.hash) ?? links[0];
  links.forEach((other) => (other.ariaCurrent = String(other === link)));
  Object.assign(state, { tab: link.textContent, current: "", moreRows: 0 });
  selected.clear();
  const isQueue = QUEUES.includes(state.tab);
  document.body.className = isQueue ? "" : "whole";
  await Promise.all([show("queue", ""), show("view", "")]);
  await Promise.all([refresh(), isQueue || show("view", `/${state.tab}`)]);
}

/** @type {(question: string) => Promise<boolean>} */
function ask(question) {
  part("question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

/** Does what a button says, to the hold that it stands over or else to the selection.
 * @type {(button: HTMLElement) => Promise<void>} */
async function decide(button) {
  const { action, caution } = button.dataset;
  const name = button.firstChild?.textContent;
  const ids = idOf(button) ? [idOf(button)] : listed().filter((id) => selected.has(id));
  const unjudged = all("[data-unjudged]").filter((row) => selected.has(idOf(row))).length;
  const warning = unjudged && action === "release" ? ` Never judged: ${unjudged}.` : "";
  if (caution && !(await ask(`${caution} ${name} it anyway?`))) return;
  if (!idOf(button) && !(await ask(`${name} ${ids.length} selected?${warning}`))) return;

  const before = listed();
  const failures = [];
  for (const [index, id] of ids.entries()) {
    say(`${name}: ${index + 1} of ${ids.length}…`, "off");
    try {
      const acted = await (await request(`/holds/${id}/${action}`, "POST")).json();
      const outcome = `${acted.outcome}${acted.run_id ? ` as run ${acted.run_id}` : ""}`;
      say(`Hold ${id}: ${outcome}${acted.warning ? `; ${acted.warning}` : ""}`);
      selected.delete(id);
    } catch (error) {
      const { message, cause } = /** @type {Error} */ (error);
      failures.push(message);
      // Only a refusal is about this one hold.
      if (cause !== 409) break;
    }
  }
  const done = `${name}: ${ids.filter((id) => !selected.has(id)).length} of ${ids.length} done`;
  if (failures.length) say(ids.length > 1 ? `${done}; ${failures[0]}` : failures[0], "flag");
  else if (ids.length > 1) say(done);
  await refresh();
  const left = new Set(listed());
  const next = before.slice(before.indexOf(state.current)).find((id) => left.has(id));
  if (QUEUES.includes(state.tab)) await open(next ?? listed().at(-1) ?? "");
}

/** @type {(button: HTMLElement | null) => Promise<void>} */
async function press(button) {
  // A decision applies only to the hold that is on the screen.
  if (!button || state.busy || ![state.current, ""].includes(idOf(button))) return;
  state.busy = true;
  await decide(button).finally(() => (state.busy = false));
}

/** @type {(ids: string[]) => void} */
function toggle(ids) {
  const isOn = ids.every((id) => selected.has(id));
  if (one("#all")) ids.forEach((id) => (isOn ? selected.delete(id) : selected.add(id)));
  paint();
}

/** @type {(event: MouseEvent) => unknown} */
function onClick({ target, detail }) {
  const pressed = target instanceof Element ? target.closest("button, input") : null;
  if (!(pressed instanceof HTMLElement)) return;
  if (pressed.matches("[data-answer]")) return dialog.close(pressed.dataset.answer);
  // The second half of a double click would land on the next hold.
  if (pressed.matches("[data-action]")) return detail > 1 || press(pressed);
  if (pressed.matches("input")) return toggle(pressed.id === "all" ? listed() : [idOf(pressed)]);
  if (pressed.matches("#view .more")) return open(state.current, state.moreText + 1);
  if (pressed.matches("#queue .more")) {
    state.moreRows += 1;
    return refresh();
  }
  document.body.classList.toggle("reading", pressed.matches(".open"));
  return pressed.matches(".open") && open(idOf(pressed));
}

/** @type {(event: KeyboardEvent) => unknown} */
function onKey({ key, repeat, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return;
  if (dialog.open) return key === "y" && dialog.close("yes");
  const step = { j: 1, k: -1 }[key];
  const next = step && listed()[listed().indexOf(state.current) + step];
  if (next) return open(next);
  if (repeat || !/^[a-z]$/.test(key)) return;
  if (key === "x") return toggle(listed().filter((id) => id === state.current));
  if (key === "a") return toggle(listed());
  const button = one(`${selected.size ? "#bulk" : "#view"} [aria-keyshortcuts=${key}]`);
  return button?.checkVisibility() && press(button);
}

addEventListener("unhandledrejection", ({ reason }) => say(reason.message, "flag"));
addEventListener("hashchange", navigate);
addEventListener("click", onClick);
addEventListener("keydown", onKey);
setInterval(() => document.hidden || state.busy || one("#queue :focus-visible") || refresh(), REFRESH_MS);
navigate();
