// The server renders every screen. This sends its forms, and keeps it up to date.
import { keepPicturesFresh } from "./pictures.js";
import { followEvents, refresh } from "./updates.js";

const TOAST_MS = 12000;
const toast = document.getElementById("toast");
const undoButton = toast.querySelector("button");
const who = document.getElementById("who");
let toastTimer;

function tell({ message, warnings = [], undo }, hasFailed = false) {
  const lines = [message, ...warnings];
  toast.querySelector("p").textContent = lines.join("\n");
  toast.classList.toggle("failed", hasFailed);
  toast.hidden = false;
  undoButton.hidden = !undo;
  undoButton.dataset.undo = undo;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS * lines.length);
}

async function call(method, path, body) {
  const headers = { "X-Facestream-Page": "1" };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The service does not answer. Is it running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The service answered with status ${response.status}`);
}

function bodyOf(form) {
  const fields = new FormData(form);
  const files = [...fields.values()].filter((value) => value instanceof File);
  const mostBytes = Number(document.body.dataset.mostBytes);
  if (files.reduce((bytes, file) => bytes + file.size, 0) > mostBytes) {
    throw new Error(`That is more than ${mostBytes / 1e6} MB. Send fewer photos at once.`);
  }
  if (files.length) return fields;
  const correction = fields.has("visits") && { visits: fields.getAll("visits"), name: fields.get("name") };
  return JSON.stringify(correction || Object.fromEntries(fields));
}

async function send(form) {
  const { call: request, into, then } = form.dataset;
  const response = await call(...request.split(" "), bodyOf(form));
  if (into) {
    const place = document.getElementById(into);
    place.innerHTML = await response.text();
    place.focus();
    return;
  }
  const outcome = await response.json();
  if (then) {
    sessionStorage.outcome = JSON.stringify(outcome);
    location.assign(then);
    return;
  }
  form.reset();
  who?.close();
  await refresh({ asked: true });
  tell(outcome);
  if (outcome.undo) undoButton.focus({ preventScroll: true });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.call) return;
  event.preventDefault();
  if (form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  try {
    await send(form);
  } catch ({ message }) {
    if (who?.open) who.querySelector(".problem").textContent = message;
    else tell({ message }, true);
  }
  form.ariaBusy = "false";
});

undoButton.addEventListener("click", async () => {
  toast.hidden = true;
  try {
    const response = await call("DELETE", `/api/corrections/${undoButton.dataset.undo}`);
    await refresh({ asked: true });
    tell(await response.json());
  } catch ({ message }) {
    tell({ message }, true);
  }
});

document.addEventListener("click", (event) => {
  const { who: visit, face } = event.target.closest("[data-who]")?.dataset ?? {};
  if (!visit) return;
  const picture = who.querySelector("img");
  picture.hidden = !face;
  if (face) picture.src = face;
  for (const field of who.querySelectorAll("[name=visits]")) field.value = visit;
  who.querySelector("[name=name]").value = who.querySelector(".problem").textContent = "";
  who.showModal();
});

if (sessionStorage.outcome) tell(JSON.parse(sessionStorage.outcome));
delete sessionStorage.outcome;
followEvents();
keepPicturesFresh();
