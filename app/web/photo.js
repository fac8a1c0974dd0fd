// The photo that is being tagged, and the run of those before it.

const DETAILS = ["title", "place", "item", "taken", "description"].map(byId);
const PLACE = /^([-+]?\d+(?:\.\d+)?)°?\s*([NS]?)\s*[\s,;，、،]\s*([-+]?\d+(?:\.\d+)?)°?\s*([EW]?)$/i;
const MAX_HISTORY = 200;
const RUNS_KEY = `runs of ${document.title}`;

// A reload keeps both: the photo lives in the address after #, and the runs in the tab's storage.
const saved = new URLSearchParams(location.hash.slice(1));
const photo = { user: saved.get("user") ?? "", tags: saved.getAll("tag") };
for (const input of DETAILS) input.value = saved.get(input.id) ?? "";
// Each user's finished photos, oldest first, with the keys of a query's history.
const runs = new Map(JSON.parse(sessionStorage.getItem(RUNS_KEY)));
const run = () => runs.get(photo.user) ?? [];

function save(methods) {
  const given = [
    ["user", photo.user],
    ...DETAILS.map(({ id, value }) => [id, value]),
    ...photo.tags.map((tag) => ["tag", tag]),
    ...methods.map((method) => ["method", method]),
  ];
  history.replaceState(null, "", `#${new URLSearchParams(given.filter(([, value]) => value))}`);
  sessionStorage.setItem(RUNS_KEY, JSON.stringify([...runs]));
}

// Reads "44.35, -68.21" or "44.35 N 68.21 W". Anything else gives null.
function placeIn(text) {
  const [, north, pole = "", east, side = ""] = PLACE.exec(text.trim().replaceAll("−", "-")) ?? [];
  const latitude = pole.toUpperCase() === "S" ? -Math.abs(north) : Number(north);
  const longitude = side.toUpperCase() === "W" ? -Math.abs(east) : Number(east);
  return Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 ? { latitude, longitude } : null;
}

function currentPhoto() {
  const typed = DETAILS.map(({ id, value }) => [id, value.trim() || undefined]);
  const { place = "", ...details } = Object.fromEntries(typed);
  // Only earlier photos count as history, however fast they are tagged.
  const time = Math.max(Math.floor(Date.now() / 1000), (run().at(-1)?.time ?? 0) + 1);
  return { ...details, ...placeIn(place), tags: photo.tags, time };
}

// The photo, with as many of the latest before it as one request may hold.
function query(settings) {
  const asked = { ...currentPhoto(), ...settings, user: photo.user || undefined };
  asked.history = run().slice(-MAX_HISTORY).map(({ description, ...rest }) => rest);
  const isTooLong = () => new Blob([JSON.stringify(asked)]).size > SETUP.max_bytes;
  while (asked.history.length && isTooLong()) asked.history.shift();
  return asked;
}

// The run as JSON Lines, under the names that `tagfield import` reads.
function download() {
  const lines = run().map(({ time, item, ...rest }) => {
    const record = { user_id: photo.user || "me", uploaded: time, item_id: item, ...rest };
    return `${JSON.stringify(record)}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines));
  element("a", { href, download: "tagged-photos.jsonl" }).click();
  URL.revokeObjectURL(href);
}
