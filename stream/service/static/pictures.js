// Asks for the cameras' pictures one by one, and only for those that can be seen.

const MOST_A_SECOND_EACH = 12;
const MOST_A_SECOND_IN_ALL = 24;
const WIDTH_STEP = 160; // Viewers who ask for the same width share one encoding.
const WIDEST = 1280;
const IDLE_MS = 400;
const LONGEST_REST_MS = 4000; // Slow answers mean a busy service, whose cameras come first.
const visible = new Set();
const pause = (ms) => new Promise((done) => setTimeout(done, ms));

async function showNext(picture) {
  const wanted = picture.clientWidth * Math.min(devicePixelRatio, 2);
  const width = Math.min(Math.max(Math.ceil(wanted / WIDTH_STEP), 1) * WIDTH_STEP, WIDEST);
  const response = await fetch(`${picture.dataset.picture}?width=${width}`);
  if (!response.ok) return pause(IDLE_MS);
  const earlier = picture.src;
  picture.src = URL.createObjectURL(await response.blob());
  await picture.decode().finally(() => URL.revokeObjectURL(earlier));
}

async function keepFresh(picture) {
  for (;;) {
    const isDown = !picture.nextElementSibling.hidden;
    if (document.hidden || isDown || !visible.has(picture)) {
      await pause(picture.src ? IDLE_MS : IDLE_MS / 8);
      continue;
    }
    const rate = Math.min(MOST_A_SECOND_EACH, MOST_A_SECOND_IN_ALL / visible.size);
    const began = performance.now();
    await showNext(picture).catch(() => pause(IDLE_MS));
    const spent = performance.now() - began;
    await pause(Math.max(1000 / rate - spent, Math.min(spent * visible.size, LONGEST_REST_MS)));
  }
}

export function keepPicturesFresh() {
  const observer = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting) visible.add(target);
      else visible.delete(target);
    }
  });
  for (const picture of document.querySelectorAll("[data-picture]")) {
    observer.observe(picture);
    keepFresh(picture);
  }
}
