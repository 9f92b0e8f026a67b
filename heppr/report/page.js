(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const choices = all("nav select");
  const SMALLEST = 0.8;

  // A browser restores controls behind a script's back, or not at all. So they take no part in that, and what the
  // reader chose is kept with the entry of the history. Other scripts add to it by the event "remember".
  const state = { ...history.state, enlarged: false };
  function remember(more) {
    history.replaceState(Object.assign(state, more), "");
  }
  addEventListener("remember", (event) => remember(event.detail));
  addEventListener("hashchange", () => remember({}));

  // The width of a table in ems lets the styles shrink it to a page. On a screen it scrolls rather than get tiny.
  function fit(boxes) {
    const shown = boxes.filter((box) => box.checkVisibility());
    for (const box of shown) box.className = "wide measured";
    const ems = shown.map(({ firstChild: table }) => table.offsetWidth / parseFloat(getComputedStyle(table).fontSize));
    for (const [at, box] of shown.entries()) {
      box.className = "wide";
      box.parentNode.style.setProperty("--ems", 1.02 * ems[at]);
    }
    const room = shown.map((box) => box.clientWidth / parseFloat(getComputedStyle(box).fontSize));
    for (const [at, box] of shown.entries()) box.classList.toggle("scrolls", 1.02 * SMALLEST * ems[at] > room[at]);
  }
  const fitAll = () => fit(all(".table > .wide"));

  function narrow() {
    const chosen = Object.fromEntries(choices.map((choice) => [choice.id, choice.value]));
    const isOther = (word) => {
      const [key, position] = word.split(":");
      return chosen[key] && chosen[key] !== position;
    };
    for (const part of all("main [data-of]")) part.hidden = part.dataset.of.split(" ").some(isOther);
    for (const table of all(".table")) table.hidden = !table.querySelector("tbody:not([hidden])");
    dispatchEvent(new Event("narrowed"));
    for (const section of all(".question")) {
      section.querySelector(".nothing").hidden = Boolean(section.querySelector(":is(.table, figure, #slider):not([hidden])"));
    }
    remember({ chosen });
    fitAll();
  }

  for (const choice of choices) {
    choice.value = state.chosen?.[choice.id] ?? choice.value;
    choice.addEventListener("change", narrow);
  }
  // A finding's link sets each menu that has a choice to what the finding is of, or else to "all".
  for (const link of all("a[data-choose]")) {
    link.addEventListener("click", () => {
      const wanted = Object.fromEntries(link.dataset.choose.split(" ").map((word) => word.split(":")));
      for (const choice of choices) if (choice.value) choice.value = wanted[choice.id] ?? "";
      const target = document.getElementById(link.hash.slice(1));
      if (target.matches(".table")) target.open = true;
      narrow();
    });
  }
  for (const table of all(".table")) table.addEventListener("toggle", () => fit(all(".wide", table)));
  addEventListener("resize", fitAll);

  // A word would leave out the sign, or the exponent.
  addEventListener("dblclick", ({ target }) => target.matches(".cut") && getSelection().selectAllChildren(target));

  const dialog = document.getElementById("enlarged");
  for (const button of all("figure > button")) {
    button.addEventListener("click", () => {
      const parts = [button.firstChild, button.nextElementSibling];
      dialog.lastChild.replaceChildren(...parts.map((part) => part.cloneNode(true)));
      dialog.showModal();
      history.pushState({ ...state, enlarged: true }, "");
    });
  }
  dialog.addEventListener("click", (event) => event.target.closest("a") || dialog.close());
  // An enlarged figure is an entry of the history, so that Back closes it. Closing it in another way goes back too.
  addEventListener("popstate", () => dialog.close());
  dialog.addEventListener("close", () => history.state?.enlarged && history.back());

  // A page on disk may not read other files, but it can try to load an image from its folder.
  const marker = new Image();
  marker.onerror = () => {
    document.body.classList.add("alone");
    for (const link of all("a[href]:not([href^='#'])")) link.replaceWith(link.textContent);
  };
  marker.src = document.body.dataset.marker;

  let folded = [];
  addEventListener("beforeprint", () => {
    folded.push(...all(":is(.table, header > details):not([open])"));
    for (const part of folded) part.open = true;
    fitAll();
  });
  addEventListener("afterprint", () => {
    for (const part of folded) part.open = false;
    folded = [];
  });

  narrow();
})();
