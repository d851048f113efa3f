// Fetches the screen again when something has happened, and swaps in the parts that changed.

const EVENTS = ["arrival", "naming", "merge", "departure", "camera", "change"];
const LEAST_GAP_MS = 700;
const STEADY_GAP_MS = 4000;
const REST_OVER_WORK = 20; // A busy service is asked less often.
const RECONNECT_MS = 3000;
const parts = () => [...document.querySelectorAll("[data-fresh]")];
const shown = new Map(parts().map((part) => [part.id, part.outerHTML]));
let isStale = false;
let isWaiting = false;
let latestFetch = 0;
let touchedAt = 0;

// A card must not move from under a finger, or a tap would name the wrong person.
function isInUse(part) {
  const isTyping = part.contains(document.activeElement) && document.activeElement.matches("input");
  const isAimedAt = "steady" in part.dataset && performance.now() - touchedAt < STEADY_GAP_MS;
  return isTyping || isAimedAt;
}

export async function refresh({ asked = false } = {}) {
  const thisFetch = ++latestFetch;
  const response = await fetch(location.href).catch(() => null);
  if (response?.status === 401) location.reload();
  if (!response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (thisFetch !== latestFetch && !asked) return;
  for (const part of parts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.outerHTML === shown.get(part.id)) continue;
    if (!asked && isInUse(part)) {
      isStale = true;
      continue;
    }
    const focused = part.contains(document.activeElement) && document.activeElement.id;
    shown.set(part.id, fresh.outerHTML);
    keepLoadedPictures(part, fresh);
    part.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

function keepLoadedPictures(part, fresh) {
  const loaded = new Map([...part.querySelectorAll("img")].map((each) => [each.outerHTML, each]));
  for (const picture of fresh.querySelectorAll("img")) {
    const markup = picture.outerHTML;
    if (loaded.has(markup)) picture.replaceWith(loaded.get(markup));
    loaded.delete(markup);
  }
}

async function refreshSoon() {
  isStale = true;
  if (isWaiting) return;
  isWaiting = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await refresh();
    const least = document.querySelector("[data-steady]") ? STEADY_GAP_MS : LEAST_GAP_MS;
    const rest = Math.min(REST_OVER_WORK * (performance.now() - began), STEADY_GAP_MS);
    await new Promise((done) => setTimeout(done, Math.max(least, rest)));
  }
  isWaiting = false;
}

// A hidden tab lets its stream go, since a browser allows a site only six connections.
export function followEvents() {
  if (!shown.size) return;
  const offline = document.getElementById("offline");
  let stream;
  const connect = () => {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource("/api/events");
    for (const kind of EVENTS) stream.addEventListener(kind, refreshSoon);
    stream.onopen = () => {
      offline.hidden = true;
      refreshSoon();
    };
    stream.onerror = () => {
      offline.hidden = false;
      if (stream.readyState === EventSource.CLOSED) refresh().then(() => setTimeout(connect, RECONNECT_MS));
    };
  };
  document.addEventListener("visibilitychange", connect);
  for (const kind of ["pointermove", "pointerdown", "keydown", "scroll"]) {
    addEventListener(kind, () => (touchedAt = performance.now()), { passive: true });
  }
  connect();
}
