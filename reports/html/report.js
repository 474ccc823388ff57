"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const search = document.getElementById("search");
const buttons = all(".kinds button");
const items = all("[data-kind]").map((element) => ({
  element,
  kind: element.dataset.kind,
  text: `${element.textContent} ${element.closest("[data-text]")?.dataset.text ?? ""}`.toLowerCase(),
}));
let kinds = "";

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const filtering = kinds !== "" || words.length > 0;
  for (const { element, kind, text } of items) {
    element.hidden = (kinds !== "" && !kinds.includes(kind)) || !words.every((word) => text.includes(word));
  }
  for (const group of all("[data-group]")) {
    group.hidden = !group.querySelector("[data-kind]:not([hidden])");
    if (group.matches("details")) group.open = words.length > 0;
  }
  for (const overview of all(".overview")) overview.hidden = filtering;
  document.getElementById("nothing").hidden = !filtering || items.some(({ element }) => !element.hidden);
}

for (const button of buttons) {
  button.hidden = button.value !== "" && !items.some(({ kind }) => button.value.includes(kind));
  button.addEventListener("click", () => {
    kinds = button.value;
    for (const other of buttons) other.setAttribute("aria-pressed", other === button);
    filter();
  });
}
search.addEventListener("input", filter);
document.getElementById("filters").hidden = items.length === 0;

// The first problem shows what the others hold.
document.querySelector(".evidence")?.setAttribute("open", "");
