// Measures each framed report at each of `screens`, and writes the results into the <pre>.

function spills(page) {
  const found = [];
  for (const card of page.querySelectorAll(".card, .answer, .grounds")) {
    const edge = card.getBoundingClientRect();
    for (const part of card.querySelectorAll(":not(svg *, .scrolls *)")) {
      const box = part.getBoundingClientRect();
      if (box.width && (box.left < edge.left || box.right > edge.right)) {
        found.push(part.outerHTML.slice(0, 80));
      }
    }
  }
  return found.slice(0, 3);
}

function cutNames(page) {
  const cut = [...page.querySelectorAll(".bars .name, .chip bdi")].filter(
    (name) => name.scrollWidth > name.clientWidth + 1 && name.clientWidth,
  );
  return cut.slice(0, 3).map((name) => name.textContent);
}

function measure(frame, [width, height]) {
  Object.assign(frame, { width, height });
  const page = frame.contentDocument;
  for (const fold of page.querySelectorAll("details")) fold.open = true;
  const answers = [...page.querySelectorAll(".answer")];
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    spills: spills(page),
    cut: cutNames(page),
    linksMarked: [...page.querySelectorAll(".verdict a, .findings a")].map(
      (link) => frame.contentWindow.getComputedStyle(link).textDecorationLine,
    ),
    answersEnd: Math.max(...answers.map((answer) => answer.getBoundingClientRect().bottom)),
  };
}

addEventListener("load", () => {
  const notebook = document.querySelector("#notebook iframe").contentDocument;
  notebook.querySelector('nav a[href="#privacy"]').click();
  const seen = { notebookSection: notebook.querySelector(":target")?.id };
  for (const frame of document.querySelectorAll("iframe[name]")) {
    seen[frame.name] = {
      requests: frame.contentWindow.performance.getEntriesByType("resource").map((r) => r.name),
      screens: screens.map((screen) => measure(frame, screen)),
    };
  }
  document.querySelector("pre").textContent = JSON.stringify(seen);
});
