// Makes a page like a fresh copy of it. What is the same stays, and with it the focus, the selection and what was typed.
"use strict";

// drafts are the forms that have been typed in, by their ids. Their fields keep their text, and the version that it was typed for.
const drafts = new Map();

const keyOf = (node) => node.nodeName + " " + (node.getAttribute?.("id") ?? node.getAttribute?.("class") ?? node.getAttribute?.("name") ?? "");
const isDrafted = (node) => node.matches?.("input, select, textarea") && drafts.get(node.form?.getAttribute("id")) === node.form;

function patch(node, fresh) {
  if (node.isEqualNode(fresh) || isDrafted(node)) return;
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
  const wanted = [...fresh.childNodes], left = new Map();
  for (const child of wanted) left.set(keyOf(child), (left.get(keyOf(child)) ?? 0) + 1);
  let there = node.firstChild;
  const drop = () => {
    const next = there.nextSibling;
    there.remove();
    there = next;
  };
  for (const child of wanted) {
    const key = keyOf(child);
    // Text gives way, so that it never pushes an element out of its place.
    while (there && keyOf(there) !== key && (there.nodeType !== Node.ELEMENT_NODE || !left.get(keyOf(there)))) drop();
    if (there && keyOf(there) === key) {
      patch(there, child);
      there = there.nextSibling;
    } else {
      node.insertBefore(child, there);
    }
    left.set(key, left.get(key) - 1);
  }
  while (there) drop();
}

// placeOf says where an element is, in words that hold for its successor too.
function placeOf(element) {
  const nameOf = (e) => [e.nodeName, e.getAttribute("name"), e.matches("button") && e.value, e.getAttribute("rel") ?? e.getAttribute("href")].join();
  const owners = [];
  for (let e = element; e && e.id !== "page"; e = e.parentElement) {
    if (e.getAttribute("id")) owners.push(e.getAttribute("id"));
  }
  const item = element.closest("main [id][tabindex]");
  const neighbours = [item?.nextElementSibling, item?.previousElementSibling].map((e) => e?.getAttribute("id"));
  return function find() {
    const owner = document.getElementById(owners[0] ?? "page");
    const shown = [...(owner?.querySelectorAll("a, button, input, select, textarea, summary") ?? [])].filter((e) => e.checkVisibility());
    // Another item takes the focus as a whole, so that a second press acts on nothing.
    const wholes = [owners[0], ...neighbours, ...owners].map((id) => document.getElementById(id)).filter((e) => e?.matches("[tabindex]"));
    return shown.find((e) => nameOf(e) === nameOf(element)) ?? (owner?.matches("article") && shown.at(-1) || wholes[0] || document.querySelector("main"));
  };
}

function patchPage(selector, page) {
  const focused = document.activeElement, find = focused?.closest("#page") && placeOf(focused);
  patch(document.querySelector(selector), page.querySelector(selector));
  for (const [id, draft] of drafts) {
    const successor = document.getElementById(id);
    if (successor && successor !== draft) successor.replaceWith(draft);
  }
  if (find && document.activeElement !== focused) (focused.isConnected && focused.checkVisibility() ? focused : find()).focus({ preventScroll: true });
}
