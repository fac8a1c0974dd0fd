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

async function ask(route, parameters = []) {
  const query = new URLSearchParams(parameters);
  query.set("token", new URLSearchParams(location.search).get("token"));
  const reply = await fetch(`/page/${route}?${query}`).catch(() => {
    throw new Error("The server has stopped. Start tagfield serve again, and open its new address.");
  });
  const content = await reply.json().catch(() => ({ error: "The server failed; see its output." }));
  if (!reply.ok) throw new Error(content.error);
  return content;
}

// Asks `route` and shows the reply, unless a later question has overtaken it.
function asker(route, show, fail) {
  let latest = 0;
  return (parameters) => {
    const turn = ++latest;
    return ask(route, parameters).then(
      (reply) => turn === latest && show(reply),
      (error) => turn === latest && fail(error),
    );
  };
}

// Gives `input` a list of completions. Enter chooses the marked one, or else calls `submit`.
function completing(input, { route, describe, choose, submit }) {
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

  function show(found) {
    choices = wanted ? found : [];
    const options = choices.map((choice, at) => {
      const properties = { id: `${list.id}-${at}`, role: "option", onclick: () => take(choice) };
      return element("li", properties, ...describe(choice));
    });
    list.replaceChildren(...options);
    list.hidden = !choices.length;
    input.ariaExpanded = choices.length > 0;
    mark(-1);
  }

  function close() {
    wanted = false;
    show([]);
  }

  function take(choice) {
    close();
    choose(choice);
  }

  const look = asker(route, show, close);
  function open(text) {
    wanted = true;
    mark(-1);
    look({ text });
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
