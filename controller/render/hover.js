// Shows a chart's values under the pointer, or under the arrow keys once the chart has the focus.
"use strict";
const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;

function fillTip(chart, [, name, ...values]) {
  const heading = document.createElement("strong");
  heading.textContent = name;
  tip.replaceChildren(heading);
  chart.closest("figure").querySelectorAll(".legend .series").forEach((key, index) => {
    if (!values[index]) return;
    const row = tip.appendChild(key.cloneNode(true));
    row.appendChild(document.createElement("b")).textContent = values[index];
  });
}

function placeTip(chart, x) {
  const box = chart.getBoundingClientRect();
  const anchor = box.left + (x * box.width) / chart.viewBox.baseVal.width;
  const fitsRight = anchor + tip.offsetWidth + 28 < innerWidth;
  const left = fitsRight ? anchor + 14 : Math.max(4, anchor - tip.offsetWidth - 14);
  tip.style.left = `${left + scrollX}px`;
  tip.style.top = `${box.top + scrollY + 20}px`;
}

for (const chart of document.querySelectorAll("svg.chart")) {
  const points = chart.dataset.values.split("\n").map((line) => line.split("\t"));
  points.sort((one, other) => one[0] - other[0]);
  const cursor = chart.querySelector(".cursor");
  let shown = -1;
  const show = (index) => {
    shown = Math.min(Math.max(index, 0), points.length - 1);
    cursor.setAttribute("transform", `translate(${points[shown][0]})`);
    cursor.style.visibility = "visible";
    tip.hidden = false;
    fillTip(chart, points[shown]);
    placeTip(chart, points[shown][0]);
  };
  const hide = () => {
    tip.hidden = true;
    cursor.style.visibility = "";
  };
  chart.addEventListener("pointermove", (event) => {
    const box = chart.getBoundingClientRect();
    const x = ((event.clientX - box.left) * chart.viewBox.baseVal.width) / box.width;
    const distances = points.map((point) => Math.abs(point[0] - x));
    show(distances.indexOf(Math.min(...distances)));
  });
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) show(shown + step);
  });
  chart.addEventListener("pointerleave", hide);
  chart.addEventListener("blur", hide);
}
