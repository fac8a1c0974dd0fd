// The task of Hu et al., §5.1: an owner and some tags go in, and suggestions come out.

const MOST_METHODS = 4;
const FIRST_METHODS = ["learned", "hu", "rae", "bll", "popular"];
const SEPARATOR = /[\s,，、]+/;
const POLL_MILLISECONDS = 2000;

// The photo lives in the address after #, so that a reload keeps it.
const saved = new URLSearchParams(location.hash.slice(1));
const photo = { user: saved.get("user") ?? "", tags: saved.getAll("tag") };
const columns = new Map();
let ownerLabel = "";

function question() {
  const tags = photo.tags.map((tag) => ["tag", tag]);
  return [["user", photo.user], ["title", byId("title").value], ...tags];
}

function save() {
  const methods = [...columns.values()].map(({ select }) => ["method", select.value]);
  const given = [...question(), ...methods].filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(given)}`);
  byId("add-method").hidden = columns.size >= MOST_METHODS;
}

function refresh() {
  save();
  loadPhoto(question());
  columns.forEach(({ load }) => load());
}

function showProblem(error) {
  byId("problem").textContent = error?.message ?? "";
  byId("problem").hidden = !error;
}

// The owner and their community

function setUser(id) {
  photo.user = id;
  refresh();
}

const userChoices = completing(byId("user"), {
  route: "users",
  describe: (user) => [usersText(user.name ?? user.id), note(counted(user.photos, "photo"))],
  choose: (user) => pickUser(user.id),
  submit: async (text) => {
    const [best] = text.trim() ? await ask("users", { text }).catch(() => []) : [];
    pickUser(best?.id ?? text.trim());
  },
});

function pickUser(id) {
  byId("tag").focus();
  setUser(id);
}

byId("user").oninput = (event) => userChoices.open(event.target.value);
byId("user").onfocus = (event) => (event.target.select(), userChoices.open(""));
byId("user").onblur = (event) => {
  if (!event.target.value && ownerLabel) setUser("");
  else event.target.value = ownerLabel;
};
byId("no-user").onclick = () => setUser("");

function showOwner({ user, community, lack }) {
  ownerLabel = user?.name ?? photo.user;
  if (document.activeElement !== byId("user")) byId("user").value = ownerLabel;
  byId("no-user").hidden = !photo.user;
  const unknown = photo.user ? "This build has no such user." : "Whose photo is it?";
  const id = user?.name ? [usersText(user.id), " · "] : [];
  const about = user ? [...id, counted(user.photos, "tagged photo")] : [unknown];
  byId("about-user").replaceChildren(...about);

  let text = "The most influential users within two contacts. Click one to tag as them.";
  if (lack) text = `This build has ${lack}, so nobody has a community.`;
  else if (!user) text = "Pick a user to see the influential users around them.";
  else if (!community.length) text = "Nobody within two contacts has a tagged photo.";
  byId("about-community").textContent = text;
  byId("community").replaceChildren(...community.map(member));
}

function member({ id, name, rank, photos }) {
  const about = note(`no. ${rank.toLocaleString("en")} in influence · ${counted(photos, "photo")}`);
  const properties = { type: "button", title: id, onclick: () => setUser(id) };
  return element("li", {}, element("button", properties, usersText(name ?? id), about));
}

// The photo's tags

function setTags(tags) {
  photo.tags = [...new Set(tags.filter(Boolean))];
  refresh();
}

function addTyped(tags, left = "") {
  byId("tag").value = left;
  if (tags.some(Boolean)) setTags([...photo.tags, ...tags]);
}

const tagChoices = completing(byId("tag"), {
  route: "tags",
  describe: ({ tag, photos }) => [usersText(tag), note(counted(photos, "photo"))],
  choose: ({ tag }) => addTyped([tag]),
  submit: (text) => addTyped(text.split(SEPARATOR)),
});

byId("tag").oninput = ({ target, isComposing }) => {
  const words = target.value.split(SEPARATOR);
  if (words.length > 1 && !isComposing) addTyped(words.slice(0, -1), words.at(-1));
  if (target.value) tagChoices.open(target.value);
  else tagChoices.close();
};
byId("tag").onkeydown = ({ key, repeat, target }) => {
  if (key === "Backspace" && !repeat && !target.value) setTags(photo.tags.slice(0, -1));
};

function showTags({ tags }) {
  const clean = new Map(tags.filter(({ tag }) => tag).map(({ tag, known }) => [tag, known]));
  photo.tags = [...clean.keys()];
  const chips = [...clean].map(([tag, known]) => {
    const onclick = () => setTags(photo.tags.filter((other) => other !== tag));
    const remove = { type: "button", className: "remove", ariaLabel: `Remove ${tag}`, onclick };
    const className = known ? "chip" : "chip unknown";
    return element("span", { className }, usersText(tag), element("button", remove, "×"));
  });
  byId("given").replaceChildren(...chips);
  let text = "A space, a comma or Enter ends a tag.";
  if ([...clean.values()].includes(false)) text = "A dashed tag is on no photo of this build.";
  if (tags.some(({ tag }) => !tag)) text = "Machine tags and tags without a letter or digit are left out.";
  byId("about-tags").textContent = text;
}

const loadPhoto = asker(
  "photo",
  (reply) => [showOwner(reply), showTags(reply), showProblem(null)],
  showProblem,
);

// Methods side by side

function addColumn(method) {
  const card = byId("column").content.firstElementChild.cloneNode(true);
  const [select, remove, list, status] = card.querySelectorAll("select, .remove, ol, p");
  select.value = method;
  if (!select.value) select.value = FIRST_METHODS[0];

  function show({ tags, note: lack }) {
    const hadFocus = list.contains(document.activeElement);
    list.replaceChildren(...tags.map(suggestion));
    if (hadFocus) (list.querySelector("button") ?? select).focus({ preventScroll: true });
    const nothing = photo.tags.length ? "No suggestion for this photo." : "Type a tag to begin.";
    status.textContent = lack || (tags.length ? "" : nothing);
    card.ariaBusy = false;
  }

  const fail = ({ message }) => show({ tags: [], note: byId("problem").hidden ? message : "–" });
  const look = asker("suggestions", show, fail);
  function load() {
    card.ariaBusy = true;
    if (!list.children.length && !status.textContent) status.textContent = "Working…";
    look([...question(), ["method", select.value]]);
  }

  select.onchange = () => [save(), load()];
  remove.onclick = () => [columns.delete(card), card.remove(), save()];
  columns.set(card, { select, load });
  byId("methods").append(card);
}

function suggestion({ tag, score, reasons }) {
  const properties = { type: "button", className: "accept", onclick: () => setTags([...photo.tags, tag]) };
  const figure = Math.abs(score) >= 100 ? Math.round(score).toLocaleString("en") : score.toPrecision(3);
  const accept = element("button", properties, usersText(tag), note(figure));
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

byId("add-method").onclick = () => {
  const shown = [...columns.values()].map(({ select }) => select.value);
  addColumn(FIRST_METHODS.find((method) => !shown.includes(method)));
  refresh();
};

// The crawl, and new builds

async function watch(lastBuild) {
  let build;
  try {
    const { size, crawl, ...state } = await ask("progress");
    build = state.build;
    byId("size").textContent = size;
    byId("crawl").hidden = !crawl;
    if (crawl) {
      byId("crawl-state").textContent = crawl.running ? "Crawling" : "Crawl stopped";
      byId("crawl-bar").value = crawl.share;
      byId("crawl-text").textContent = crawl.text;
    }
    if (build !== lastBuild) refresh();
  } catch (error) {
    showProblem(error);
  }
  setTimeout(watch, POLL_MILLISECONDS, build);
}

let typing;
byId("title").value = saved.get("title") ?? "";
byId("title").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(refresh, 200);
};
const methods = saved.has("method") ? saved.getAll("method") : FIRST_METHODS.slice(0, 3);
methods.slice(0, MOST_METHODS).forEach(addColumn);
watch();
