// The methods' suggestions, side by side.

const MAX_METHODS = 4;
const LIKELY = 0.5;

const columns = new Map();
const shownMethods = () => [...columns.values()].map(({ select }) => select.value);

function scoreText(score, isProbability) {
  if (isProbability) return score < 0.005 ? "<1%" : `${Math.min(Math.round(100 * score), 99)}%`;
  if (Math.abs(score) >= 100) return Math.round(score).toLocaleString("en");
  return String(Number(score.toPrecision(3)));
}

function addColumn(method) {
  const card = byId("column").content.firstElementChild.cloneNode(true);
  const [select, acceptLikely, remove, status, list] = card.querySelectorAll("select, button, ol, p");
  select.value = method;
  if (!select.value) select.value = SETUP.first_methods[0];

  function show({ found, probabilities, caveats }, problem) {
    redraw(list, found.map((one) => suggestion(one, probabilities)), select);
    const likely = found.filter(({ score }) => probabilities && score >= LIKELY);
    acceptLikely.hidden = !likely.length;
    acceptLikely.textContent = `Accept ${likely.length} likely`;
    acceptLikely.onclick = () => {
      list.querySelector("button").focus();
      addTags(likely.map(({ label }) => label));
    };
    const nothing = photo.tags.length ? "No suggestion for this photo." : "Type a tag to begin.";
    const remarks = [caveats.length && `In this build: ${caveats.join(", ")}.`, !found.length && nothing];
    status.textContent = problem ?? remarks.filter(Boolean).join(" ");
    card.ariaBusy = false;
  }

  const clear = (problem) => show({ found: [], caveats: [] }, problem);
  const isSaidAbove = (status) => status === 503 && !byId("build").hidden;
  const look = asker("suggestions", show, ({ message, status }) => {
    clear(isSaidAbove(status) ? "Waiting for a build." : message);
  });
  function load() {
    card.ariaBusy = true;
    if (!list.children.length) status.textContent = "Working…";
    look(query({ method: select.value, explain: true }));
  }

  select.onchange = refresh;
  remove.onclick = () => {
    columns.delete(card);
    card.remove();
    refresh();
    byId("add-method").focus();
  };
  columns.set(card, { select, load, clear });
  byId("methods").append(card);
  return select;
}

function suggestion({ tag, label, score, reasons }, isProbability) {
  const properties = { className: "accept", name: tag, onclick: () => addTags([label]) };
  const accept = button(properties, usersText(label), note(scoreText(score, isProbability)));
  const item = element("li", {}, accept, ...reasons.map(reason));
  item.dataset.tag = tag;
  return item;
}

function reason({ context, text, sources }) {
  const names = sources.flatMap((name, at) => [at ? ", " : ": ", usersText(name)]);
  return element("p", { className: `reason ${context}` }, text, ...names);
}

// Pointing at a tag shows where the other methods put it.
byId("methods").onpointerover = byId("methods").onpointerleave = ({ target }) => {
  const tag = target.closest("li")?.dataset.tag;
  for (const item of byId("methods").querySelectorAll("li")) {
    item.classList.toggle("same", item.dataset.tag === tag);
  }
};

// After accepting a tag, one can go straight on typing.
byId("methods").onkeydown = ({ key, target, ctrlKey, metaKey }) => {
  if (target.matches(".accept") && /^\S$/u.test(key) && !ctrlKey && !metaKey) byId("tag").focus();
};

byId("add-method").onclick = () => {
  addColumn(SETUP.first_methods.find((method) => !shownMethods().includes(method))).focus();
  refresh();
};
