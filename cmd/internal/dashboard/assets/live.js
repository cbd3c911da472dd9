// Keeps a page up to date, and sends its actions. Pages and forms also work without it.
"use strict";

const root = document.documentElement;
const feed = new URL("../live", document.currentScript.src);
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// patch makes a node like a fresh one. What is the same stays, and with it the focus, the selection and what was typed.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const key = (n) => n.nodeName + " " + (n.getAttribute?.("id") ?? "");
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(key));
  for (const child of [...node.childNodes]) if (!keys.has(key(child))) child.remove();
  wanted.forEach((child, i) => {
    const there = node.childNodes[i];
    if (there && key(there) === key(child)) patch(there, child);
    else node.insertBefore(child, there ?? null);
  });
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
}

let fetching = false, outdated = false, dragged = null, source = null;

async function refresh() {
  outdated = true;
  if (fetching) return;
  fetching = true;
  try {
    while (outdated && !dragged) {
      outdated = false;
      const response = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("page");
      root.toggleAttribute("data-cut", !fresh);
      if (fresh && !dragged) patch(document.getElementById("page"), fresh);
    }
  } catch {
    root.toggleAttribute("data-cut", true);
  }
  fetching = false;
}

// A browser has only six connections to a host, so a hidden page gives its one up.
function listen() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(feed);
  source.onmessage = refresh;
  source.onerror = () => root.toggleAttribute("data-cut", true);
}

let clearing;
function tell(text, failed) {
  const outcome = document.getElementById("outcome");
  outcome.textContent = text;
  outcome.toggleAttribute("data-failed", failed);
  clearTimeout(clearing);
  clearing = setTimeout(() => (outcome.textContent = ""), failed ? 20000 : 6000);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const card = form.closest("article")?.id;
  try {
    const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) });
    tell(await response.text(), !response.ok);
  } catch {
    tell("The dashboard does not answer. Start it again with awp dashboard.", true);
  }
  await refresh();
  document.getElementById(card)?.querySelector("summary")?.focus();
});

addEventListener("click", ({ target }) => {
  if (target.matches(".skip")) document.querySelector("main").focus();
  if (target.matches(".theme")) {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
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

addEventListener("pageshow", listen);
addEventListener("pagehide", () => source?.close());
document.addEventListener("visibilitychange", listen);
