(() => {
  const element = (id) => document.getElementById(id);
  const curves = JSON.parse(element("curves").textContent);
  const slider = element("cut");
  let curve, values, count;

  // Cuts are stored from tight to loose, and the threshold rises to the right.
  const flipped = (position) => (curve.low ? position : count - 1 - position);

  function rounded(number) {
    if (!Number.isFinite(number)) return "–";
    const size = Math.abs(number);
    if (size >= 1e7 || (size > 0 && size < 1e-4)) return number.toExponential(3);
    return size >= 1000 ? number.toFixed(0) : String(Number(number.toPrecision(4)));
  }

  function show() {
    const position = flipped(Number(slider.value));
    const value = (name) => values[curve.names.indexOf(name) * count + position];
    const cut = `${curve.low ? "≤" : "≥"} ${value("threshold")}`;
    element("shown").textContent = cut;
    slider.setAttribute("aria-valuetext", cut);
    for (const cell of document.querySelectorAll("[data-value]")) {
      const limit = value(`${cell.dataset.value}_limit`);
      const text = rounded(value(cell.dataset.value));
      const bound = `> ${rounded(limit)}`;
      cell.textContent = !Number.isFinite(limit) ? text : text === "–" ? bound : `${text} (${bound})`;
    }
    const shares = { tp: "signal_efficiency", fn: "false_negative_rate", fp: "background_efficiency", tn: "background_rejection" };
    for (const [id, share] of Object.entries(shares)) element(id).style.setProperty("--share", value(share));
    element("few").style.visibility = value("guarded") ? "hidden" : "visible";
    curve.points.forEach(([, at], index) => element("points").children[index].setAttribute("aria-pressed", at === position));
  }

  function move(position) {
    slider.value = flipped(position);
    show();
  }

  function choose() {
    curve = curves[element("curve").selectedIndex];
    values = new Float64Array(Uint8Array.from(atob(curve.values), (byte) => byte.charCodeAt(0)).buffer);
    count = values.length / curve.names.length;
    slider.max = count - 1;
    const button = ([name, position]) =>
      Object.assign(document.createElement("button"), { textContent: name, onclick: () => move(position) });
    element("points").replaceChildren(...curve.points.map(button));
    move(curve.points.length ? curve.points[0][1] : count >> 1);
  }

  element("curve").addEventListener("change", choose);
  slider.addEventListener("input", show);
  choose();
})();
