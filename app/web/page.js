// Tagging a run of photos: the form, the earlier photos, and the state of the store.

const COMMA = /[,，﹐、､﹑،]/;
const COMPLETIONS = 8;
const POLL_MILLISECONDS = 2000;
const TYPING_MILLISECONDS = 200;

function refresh() {
  save(shownMethods());
  byId("add-method").hidden = columns.size >= MAX_METHODS;
  showRun();
  loadPhoto({ user: photo.user, tags: photo.tags });
  columns.forEach(({ load }) => load());
}

function say(id, text = "") {
  if (byId(id).textContent !== text) byId(id).textContent = text; // or it would be read out again
  byId(id).hidden = !text;
}

const loadPhoto = asker(
  "photo",
  (reply) => [showOwner(reply), checkTags(reply.tags)],
  ({ message }) => say("problem", message),
);

// The owner and their community

let userIsEdited = false;

function setUser(id) {
  photo.user = byId("user").value = id;
  userIsEdited = false;
  say("forgotten");
  refresh();
}

function pickUser(id) {
  setUser(id);
  byId("tag").focus();
}

const userChoices = completing(byId("user"), {
  route: "users",
  question: (user) => ({ user }),
  describe: (user) => [usersText(user.name ?? user.id), note(counted(user.photos, "photo"))],
  choose: (user) => pickUser(user.id),
  submit: () => byId("tag").focus(),
});

byId("user").value = photo.user;
byId("user").oninput = ({ target }) => {
  userIsEdited = true;
  userChoices.open(target.value);
};
byId("user").onfocus = ({ target }) => [target.select(), userChoices.open("")];
byId("user").onblur = ({ target }) => userIsEdited && setUser(target.value.trim());
byId("no-user").onclick = () => pickUser("");

function showOwner({ user, community, lack }) {
  if (user && user.id !== photo.user) return setUser(user.id); // a name was typed
  if (!userIsEdited) byId("user").value = user?.name ?? photo.user;
  byId("no-user").hidden = !photo.user;
  const unknown = photo.user ? "A new user: the store has nothing of theirs." : "Whose photo is it?";
  const id = user?.name ? [usersText(user.id), " · "] : [];
  const about = user ? [...id, counted(user.photos, "photo")] : [unknown];
  byId("about-user").replaceChildren(...about);

  let text = "The most influential users within two contacts. Click one to tag as them.";
  if (lack) text = `The store has ${lack}, so nobody has a community.`;
  else if (!user) text = "Pick a user to see the influential users around them.";
  else if (!community.length) text = "Nobody within two contacts has a tagged photo.";
  byId("about-community").textContent = text;
  redraw(byId("community"), community.map(member));
}

function member({ id, name, rank, photos }) {
  const about = note(`no. ${rank.toLocaleString("en")} in influence · ${counted(photos, "photo")}`);
  const properties = { name: id, title: id, onclick: () => setUser(id) };
  const label = name ?? (/^\d+$/.test(id) ? `user ${id}` : id); // not a rank
  return element("li", {}, button(properties, usersText(label), about));
}

// The photo's tags, as they were typed

let newTags = new Set();

function setTags(tags) {
  photo.tags = [...new Set(tags.map((tag) => tag.trim()).filter(Boolean))];
  showTags();
  refresh();
}

const addTags = (tags) => setTags([...photo.tags, ...tags]);

function addTyped(tags, left = "") {
  byId("tag").value = left;
  if (tags.some(Boolean)) addTags(tags);
}

const tagChoices = completing(byId("tag"), {
  route: "suggestions",
  question: (prefix) => query({ prefix, k: COMPLETIONS, method: shownMethods()[0] }),
  describe: ({ label, score }, { probabilities }) => [
    usersText(label),
    note(probabilities ? scoreText(score, true) : ""),
  ],
  choose: ({ label }) => addTyped([label]),
  submit: (text) => addTyped(text.split(COMMA)),
});

byId("tag").oninput = ({ target, isComposing }) => {
  const parts = target.value.split(COMMA);
  if (parts.length > 1 && !isComposing) addTyped(parts.slice(0, -1), parts.at(-1).trimStart());
  if (target.value.trim()) tagChoices.open(target.value);
  else tagChoices.close();
};
byId("tag").addEventListener("compositionend", byId("tag").oninput);
byId("tag").onkeydown = ({ key, repeat, target }) => {
  if (key === "Backspace" && !repeat && !target.value) setTags(photo.tags.slice(0, -1));
};

function showTags() {
  const chips = photo.tags.map((tag) => {
    const remove = removeButton(tag, () => setTags(photo.tags.filter((other) => other !== tag)));
    remove.name = tag;
    const className = newTags.has(tag) ? "chip unknown" : "chip";
    return element("span", { className }, usersText(tag), remove);
  });
  redraw(byId("given"), chips);
}

// Keeps one spelling of each clean tag.
function checkTags(checked) {
  const spellings = Map.groupBy(checked, ({ clean }) => clean);
  const hadEmpty = spellings.delete("");
  photo.tags = [...spellings.values()].map(([first]) => first.typed);
  newTags = new Set(checked.filter(({ clean, is_new }) => clean && is_new).map(({ typed }) => typed));
  showTags();
  let text = "A comma or Enter ends a tag.";
  if (newTags.size) text = "A dashed tag is on no photo of the last build.";
  if (hadEmpty) text = "Machine tags and tags without a letter or digit are left out.";
  byId("about-tags").textContent = text;
}

// The photo's details, and the run

let typing;
for (const input of DETAILS) {
  input.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => [checkPlace(), refresh()], TYPING_MILLISECONDS);
  };
}

function checkPlace() {
  const { value } = byId("place");
  const isWrong = value.trim() && !placeIn(value);
  byId("place").setCustomValidity(isWrong ? "Write latitude, longitude: 44.35, -68.21" : "");
  say("about-place", byId("place").validationMessage);
}

// The place and the date stay, since a run of photos mostly shares them.
function nextPhoto() {
  addTyped(byId("tag").value.split(COMMA));
  checkPlace();
  if (!DETAILS.every((input) => input.reportValidity())) return;
  byId("tag").focus();
  if (!photo.tags.length) return say("about-tags", "Give this photo a tag first.");
  runs.set(photo.user, [...run(), currentPhoto()]);
  for (const id of ["title", "item", "description"]) byId(id).value = "";
  setTags([]);
}

function setRun(photos) {
  runs.set(photo.user, photos);
  refresh();
}

function showRun() {
  const items = run().map((earlier, at) => {
    const name = earlier.title ?? (earlier.item && `item ${earlier.item}`);
    const heading = [`Photo ${at + 1}`, name].filter(Boolean);
    const tags = earlier.tags.flatMap((tag, place) => [place ? ", " : "", usersText(tag)]);
    return element(
      "li",
      {},
      element("strong", {}, heading.join(": ")),
      removeButton(heading[0].toLowerCase(), () => setRun(run().toSpliced(at, 1))),
      element("p", { className: "note" }, ...tags),
    );
  });
  redraw(byId("run"), items.reverse());
  byId("photo-number").textContent = `Photo ${items.length + 1}`;
  byId("download").hidden = byId("clear").hidden = !items.length;
  byId("about-run").hidden = items.length > 0;
}

byId("next").onclick = nextPhoto;
addEventListener("keydown", ({ key, ctrlKey, metaKey, repeat }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && !repeat) nextPhoto();
});
byId("download").onclick = download;
byId("clear").onclick = () => {
  if (!confirm(`Drop this run of ${counted(run().length, "photo")}?`)) return;
  setRun([]);
  byId("tag").focus();
};

// The store: its crawl, its builds, and the users whom it has forgotten

function forget(user) {
  runs.delete(user);
  if (user !== photo.user) return;
  for (const input of [...DETAILS, byId("tag")]) input.value = "";
  photo.tags = [];
  showTags();
  showOwner({ user: null, community: [] });
  columns.forEach(({ clear }) => clear(""));
  setUser("");
  say("forgotten", "That user has been forgotten, so their photos have left this page.");
}

function showState({ size, simulated, crawl, build }) {
  say("size", size);
  byId("simulated").hidden = !simulated;
  say("build", build);
  byId("crawl").hidden = !crawl;
  if (!crawl) return;
  byId("crawl").className = crawl.is_stopped ? "warning" : "";
  say("crawl-state", crawl.state);
  say("crawl-text", crawl.text);
  byId("crawl-bar").value = crawl.share;
  byId("crawl-bar").hidden = !crawl.text;
}

async function watch(last) {
  let state;
  try {
    state = await ask("state", { user: photo.user, others: [...runs.keys()] });
    say("problem");
    showState(state);
    state.forgotten.forEach(forget);
    const isNew = state.version !== last?.version;
    if (isNew && last) [userChoices, tagChoices].forEach(({ close }) => close());
    if (isNew || state.own_photos !== last.own_photos) refresh();
  } catch ({ message }) {
    say("problem", message);
  }
  setTimeout(watch, POLL_MILLISECONDS, state);
}

const firstMethods = saved.has("method") ? saved.getAll("method") : SETUP.first_methods.slice(0, 3);
firstMethods.slice(0, MAX_METHODS).forEach(addColumn);
byId("explain").checked = matchMedia("(min-width: 720px)").matches;
showTags();
checkPlace();
watch();
