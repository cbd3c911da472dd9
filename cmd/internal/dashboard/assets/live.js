// Keeps a page up to date, and sends its actions. Pages and forms also work without it.
"use strict";

const root = document.documentElement;
const [feed, frame] = ["../live", "../frame"].map((path) => new URL(path, document.currentScript.src));
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// The server speaks every three seconds.
const patience = 10000;
let refreshing = null, outdated = false, wholly = false, dragged = null, source = null, silence;

function cutOff() {
  Object.assign(document.querySelector(".pulse"), { textContent: "Not connected" }).dataset.state = "stale";
  const health = document.getElementById("health");
  if (health) Object.assign(health, { textContent: "unknown" }).dataset.status = "unknown";
}

// A page that is costly to make, or that must not change while it is read, stays still until it has been acted on.
async function fetchPage() {
  while (outdated && !dragged) {
    const isStill = document.querySelector("main[data-still]") && !wholly;
    outdated = wholly = false;
    const response = await fetch(isStill ? frame : location.href, { signal: AbortSignal.timeout(6 * patience) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("page")) throw new Error("no page");
    if (!dragged) for (const part of isStill ? [".pulse", ".notes"] : ["#page"]) patchPage(part, page);
  }
}

function refresh() {
  outdated = true;
  return (refreshing ??= fetchPage().catch(cutOff).finally(() => (refreshing = null)));
}

// A browser has only six connections to a host, so a hidden page gives its one up.
function listen() {
  source?.close();
  clearTimeout(silence);
  if (document.hidden) return;
  const expectMore = () => {
    clearTimeout(silence);
    silence = setTimeout(() => (cutOff(), listen()), patience);
  };
  source = new EventSource(feed);
  source.onmessage = () => (expectMore(), refresh());
  source.onerror = cutOff;
  expectMore();
}

let clearing;
function tell(text, failed) {
  const outcome = document.getElementById("outcome");
  outcome.textContent = text;
  outcome.toggleAttribute("data-failed", failed);
  clearTimeout(clearing);
  clearing = setTimeout(() => (outcome.textContent = ""), failed ? 20000 : 6000);
}

function ask(question) {
  const dialog = document.getElementById("question");
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

async function send(address, body) {
  const response = await fetch(address, { method: "POST", body }), text = (await response.text()).trim();
  if (response.status !== 202) {
    tell(text, !response.ok);
    return response.status;
  } else if (await ask(text)) {
    body.set("confirmed", "yes");
    return send(address, body);
  }
}

// renew has a draft stand for the version that the page now shows, once its sender has been told of the change.
async function renew(form, id) {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const version = page.getElementById(id)?.elements.version;
  if (version) form.elements.version.value = version.value;
}

async function perform(form, address, body) {
  const id = form.getAttribute("id");
  try {
    const status = await send(address, body);
    if (status === 200) {
      drafts.delete(id);
      form.reset();
    } else if (status === 409 && drafts.has(id)) {
      await renew(form, id);
    }
  } catch {
    tell("The dashboard does not answer. Start it again with awp dashboard.", true);
  }
}

// Actions go in turn. One that is under way is not sent again until the page shows what came of it.
const sending = new Set();
let turn = Promise.resolve();
addEventListener("submit", async (event) => {
  const form = event.target, address = form.getAttribute("action");
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const body = new URLSearchParams(new FormData(form, event.submitter));
  await (turn = turn.then(() => perform(form, address, body)));
  wholly = true;
  await refresh();
  sending.delete(form);
});

addEventListener("input", ({ target: { form } }) => {
  if (form?.getAttribute("id")) drafts.set(form.getAttribute("id"), form);
});

addEventListener("click", (event) => {
  const { target } = event;
  // By the second click of a double one, another item's button may be under the pointer.
  if (event.detail > 1 && target.closest("form button")) event.preventDefault();
  if (target.matches(".skip")) document.querySelector("main").focus();
  if (target.matches(".theme")) {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    document.querySelector(".top input").focus();
  } else if (event.key === "Escape") {
    const menu = event.target.closest("details");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  }
});

// Dropping a card on a column presses the card's button for that status.
const moveFor = ({ target }) => dragged?.querySelector(`button[value="${target.closest?.("[data-column]")?.dataset.column}"]`);
addEventListener("dragstart", ({ target }) => (dragged = target.matches?.("article") ? target : null));
addEventListener("dragover", (event) => moveFor(event) && event.preventDefault());
addEventListener("drop", (event) => {
  const button = moveFor(event);
  if (!button) return;
  event.preventDefault();
  button.form.requestSubmit(button);
});
addEventListener("dragend", () => {
  dragged = null;
  refresh();
});

addEventListener("DOMContentLoaded", () => {
  if (new URLSearchParams(location.search).has("for")) [...document.querySelectorAll("main mark, main .found")].find((mark) => !mark.closest("h1"))?.scrollIntoView({ block: "center" });
});
addEventListener("pageshow", listen);
addEventListener("pagehide", () => source?.close());
document.addEventListener("visibilitychange", listen);
