"use strict";

// Rows are sorted within their group, since groups are not ranked against each other.
function sortBy(head) {
  const descending = head.getAttribute("aria-sort") === "ascending";
  for (const other of head.parentElement.children) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const textual = head.classList.contains("text");
  const key = (row) => {
    const cell = row.cells[head.cellIndex];
    return (textual ? cell?.textContent.trim() : cell?.dataset.value) || null;
  };
  const order = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null);
    const numeric = !Number.isNaN(a - b);
    return (numeric ? a - b : a.localeCompare(b, "en", { numeric: true })) * (descending ? -1 : 1);
  };
  for (const body of head.closest("table").tBodies) {
    body.append(...[...body.rows].slice(1).sort((a, b) => order(key(a), key(b))));
  }
}

function setUpGallery(gallery) {
  const choice = gallery.querySelector("select");
  const slider = gallery.querySelector("input");
  let focus = [0.5, 0.5];
  let last = null;
  const draw = () => {
    focus = focus.map((value) => Math.min(1, Math.max(0, value)));
    gallery.style.setProperty("--zoom", slider.value);
    gallery.style.setProperty("--focus", focus.map((value) => `${value * 100}%`).join(" "));
    gallery.classList.toggle("zoomed", slider.value > 1);
    gallery.querySelectorAll(".scene").forEach((scene, index) => (scene.hidden = index !== choice.selectedIndex));
  };
  const within = (element, event) => {
    const box = element.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  };
  choice.addEventListener("change", draw);
  slider.addEventListener("input", draw);
  for (const tile of gallery.querySelectorAll(".tile")) {
    tile.addEventListener("dblclick", (event) => {
      focus = within(tile.firstElementChild, event);
      slider.value = slider.value > 1 ? 1 : 4;
      draw();
    });
    tile.addEventListener("pointerdown", (event) => {
      tile.setPointerCapture(event.pointerId);
      last = within(tile, event);
    });
    tile.addEventListener("pointermove", (event) => {
      if (!tile.hasPointerCapture(event.pointerId) || slider.value <= 1) return;
      const now = within(tile, event);
      focus = focus.map((value, axis) => value - (now[axis] - last[axis]) / (slider.value - 1));
      last = now;
      draw();
    });
  }
  draw();
}

for (const head of document.querySelectorAll("thead th")) head.addEventListener("click", () => sortBy(head));
document.querySelectorAll(".gallery").forEach(setUpGallery);
