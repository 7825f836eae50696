"use strict";
const input = document.getElementById("filter");
const filtered = document.getElementById("filtered");
const blocks = [...document.querySelectorAll("[data-block]")];
const folds = [...document.querySelectorAll("details")];
const rows = [...document.querySelectorAll("[data-row]")].map((row) => [row, searchable(row)]);
let wereOpen = null;

// A row is also found by what it stands under: its release, location or archive.
function searchable(row) {
  const words = [...row.childNodes].map((node) => node.textContent);
  for (let node = row; node; node = node.parentElement) words.push(node.dataset.context ?? "");
  return words.join(" ").toLowerCase();
}

function unfold(all) {
  if (all) wereOpen ??= new Set(folds.filter((fold) => fold.open));
  if (wereOpen) for (const fold of folds) fold.open = all || wereOpen.has(fold);
  if (!all) wereOpen = null;
}

function filter() {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const active = words.length > 0;
  for (const [row, text] of rows) row.hidden = !words.every((word) => text.includes(word));
  for (const block of blocks) {
    block.hidden = active && !block.querySelector("[data-row]:not([hidden])");
  }
  unfold(active);
  // This is printed too, so that a filtered page cannot pass for the whole.
  const shown = rows.filter(([row]) => !row.hidden).length;
  filtered.textContent = active ? `Filtered by "${input.value}": ${shown} of ${rows.length} rows` : "";
}

input.hidden = false;
input.addEventListener("input", filter);
addEventListener("beforeprint", () => unfold(true));
addEventListener("afterprint", filter);
