(() => {
  const element = (id) => document.getElementById(id);
  const curves = JSON.parse(element("curves").textContent);
  const [menu, slider] = [element("curve"), element("cut")];
  const SHARES = { tp: "signal_efficiency", fn: "false_negative_rate", fp: "background_efficiency", tn: "background_rejection" };
  let curve, values, position, point;

  const entry = Object.assign(document.createElement("a"), { href: "#slider", textContent: "Try a cut" });
  entry.addEventListener("click", () => (element("slider").open = true));
  document.querySelector(`.contents [href="#${element("slider").closest("section").id}"]`).after(entry);

  // Cuts are stored from tight to loose, and the threshold rises to the right.
  const flipped = (at) => (curve.low ? at : curve.thresholds.length - 1 - at);
  const stored = (name, part, at) => values[(3 * curve.names.indexOf(name) + part) * curve.thresholds.length + at];

  function text(name) {
    if (point) return point.texts[name];
    const [value, low, high] = [0, 1, 2].map((part) => stored(name, part, position));
    return rounding.estimate(value, low, high);
  }

  function show() {
    slider.value = flipped(position);
    const cut = `${curve.score} ${curve.low ? "<=" : ">="} ${curve.thresholds[position]}`;
    element("shown").textContent = cut;
    element("copy").textContent = "Copy the cut";
    slider.setAttribute("aria-valuetext", cut);
    for (const cell of document.querySelectorAll("[data-value]")) {
      const has = curve.names.includes(cell.dataset.value);
      cell.parentNode.hidden = !has;
      if (has) cell.textContent = text(cell.dataset.value).replaceAll("-", "−");
    }
    for (const [id, share] of Object.entries(SHARES)) element(id).style.setProperty("--share", stored(share, 0, position));
    element("few").style.visibility = curve.few[position] === "1" ? "visible" : "hidden";
    curve.points.forEach((each, at) => element("points").children[at].setAttribute("aria-pressed", each === point));
  }

  function remember() {
    const detail = { slider: { curve: menu.value, threshold: curve.thresholds[position], point: point?.name } };
    dispatchEvent(new CustomEvent("remember", { detail }));
  }

  function move(to, named) {
    [position, point] = [to, named];
    show();
  }

  function open() {
    curve = curves[menu.selectedIndex];
    values = new Float64Array(Uint8Array.from(atob(curve.values), (byte) => byte.charCodeAt(0)).buffer);
    slider.max = curve.thresholds.length - 1;
    const button = (each) => {
      const onclick = () => (move(each.at, each), remember());
      return Object.assign(document.createElement("button"), { textContent: each.name, onclick });
    };
    element("points").replaceChildren(...curve.points.map(button));
  }

  // Another score is shown at the same working point, or else at the nearest signal efficiency.
  function change() {
    const efficiency = stored("signal_efficiency", 0, position);
    open();
    const same = curve.points.find((each) => each.name === point?.name);
    const distances = curve.thresholds.map((_, at) => Math.abs(stored("signal_efficiency", 0, at) - efficiency));
    move(same ? same.at : distances.indexOf(Math.min(...distances)), same);
    remember();
  }

  menu.addEventListener("change", change);
  slider.addEventListener("input", () => {
    const to = flipped(Number(slider.value));
    move(to, curve.points.find((each) => each.at === to));
  });
  slider.addEventListener("change", remember);
  addEventListener("narrowed", () => {
    const first = [...menu.options].find((option) => !option.hidden);
    element("slider").hidden = entry.hidden = !first;
    if (first && menu.selectedOptions[0].hidden) {
      first.selected = true;
      change();
    }
  });
  element("copy").addEventListener("click", () => {
    // Unlike navigator.clipboard, this also works on a page that is served without TLS.
    getSelection().selectAllChildren(element("shown"));
    if (document.execCommand("copy")) element("copy").textContent = "Copied";
  });

  const earlier = history.state?.slider ?? {};
  menu.selectedIndex = Math.max([...menu.options].findIndex((option) => option.value === earlier.curve), 0);
  open();
  const at = curve.thresholds.indexOf(earlier.threshold);
  const first = curve.points.find((each) => each.name === earlier.point) ?? (at < 0 ? curve.points[0] : undefined);
  move(first?.at ?? (at < 0 ? curve.thresholds.length >> 1 : at), first);
})();
