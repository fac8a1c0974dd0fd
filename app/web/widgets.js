// The page's building blocks. Text reaches the document only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(kind, properties, ...children) {
  const made = Object.assign(document.createElement(kind), properties);
  made.append(...children);
  return made;
}

// Isolated, so that a right-to-left name cannot reorder its neighbours.
const usersText = (text) => element("bdi", {}, text);
const note = (text) => element("span", { className: "note" }, text);
const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);
const removeButton = (what, onclick) =>
  button({ className: "remove", ariaLabel: `Remove ${what}`, onclick }, "×");

// Replaces a list's items. The focus stays on the same button (by name), else at the same place.
function redraw(list, items, fallback = byId("tag")) {
  const before = [...list.querySelectorAll("button")];
  const place = before.indexOf(document.activeElement);
  list.replaceChildren(...items);
  if (place < 0) return;
  const after = [...list.querySelectorAll("button")];
  const same = after.find(({ name }) => name && name === before[place].name);
  (same ?? after[place] ?? fallback).focus({ preventScroll: true });
}

// A click may move a list, and the rest of a double click would then hit something else.
let firstClickActed = false;
for (const kind of ["mousedown", "click"]) {
  const ignoreRepeats = (event) => {
    if (event.detail === 1) {
      firstClickActed = Boolean(event.target.closest("button, [role=option]"));
    } else if (event.detail > 1 && firstClickActed) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener(kind, ignoreRepeats, { capture: true });
}
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // a held key is one press
});

async function ask(route, question) {
  const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };
  const request = { method: "POST", headers, body: JSON.stringify(question) };
  const reply = await fetch(`/page/${route}`, request).catch(() => {
    throw new Error("The server has stopped. Start tagfield serve again, and open its new address.");
  });
  const content = await reply.json().catch(() => ({ error: "The server failed; see its output." }));
  if (!reply.ok) throw Object.assign(new Error(content.error), { status: reply.status });
  return content;
}

// Asks `route` and shows the reply, unless a later question has overtaken it.
function asker(route, show, fail) {
  let latest = 0;
  return (question) => {
    const turn = ++latest;
    return ask(route, question).then(
      (reply) => turn === latest && show(reply),
      (error) => turn === latest && fail(error),
    );
  };
}

// Gives `input` a list of completions. Enter chooses the marked one, or else calls `submit`.
function completing(input, { route, question, describe, choose, submit }) {
  const list = element("ul", { id: `${input.id}-choices`, role: "listbox", hidden: true });
  let choices = [];
  let marked = -1;
  let wanted = false;
  Object.assign(input, { role: "combobox", autocomplete: "off", autocapitalize: "none" });
  Object.assign(input, { ariaAutoComplete: "list", ariaExpanded: "false", spellcheck: false });
  input.setAttribute("aria-controls", list.id);
  input.parentElement.append(list);

  function mark(place) {
    marked = place;
    [...list.children].forEach((option, at) => (option.ariaSelected = at === place));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
  }

  function show(reply) {
    choices = wanted ? reply.found : [];
    const options = choices.map((choice, at) => {
      const properties = { id: `${list.id}-${at}`, role: "option", onclick: () => take(choice) };
      return element("li", properties, ...describe(choice, reply));
    });
    list.replaceChildren(...options);
    list.hidden = !choices.length;
    input.ariaExpanded = choices.length > 0;
    mark(-1);
  }

  function close() {
    wanted = false;
    show({});
  }

  function take(choice) {
    close();
    choose(choice);
  }

  const look = asker(route, show, close);
  function open(text) {
    wanted = true;
    mark(-1);
    look(question(text));
  }

  list.onmousedown = (event) => event.preventDefault(); // the input keeps the focus
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return; // these keys belong to the input method
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (list.hidden) open(input.value);
      else mark(Math.min(Math.max(marked + step, -1), choices.length - 1));
    } else if (event.key === "Enter" && marked >= 0) {
      take(choices[marked]);
    } else if (event.key === "Enter") {
      close();
      submit(input.value);
    } else if (event.key === "Escape") {
      close();
    }
  });
  return { open, close };
}
