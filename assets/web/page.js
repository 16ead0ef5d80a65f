// A published page: the first picture stays up until Python, in a worker, has drawn its own.
import { fontsLoaded, mount } from "./player.js";

const PATIENCE_MS = 120_000;
const STORE = `wiregrad:${location.pathname.replace(/index\.html$/, "")}:`;
const [still, note, live] = ["still", "note", "live"].map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));
const bar = /** @type {HTMLProgressElement} */ (document.querySelector("progress"));

/** @param {string} cause */
function fail(cause) {
  note.textContent = `This page cannot come alive, because ${cause}. The picture shows the graph as it was published.`;
  [still.hidden, bar.hidden] = [false, true];
  live.className = "waiting";
}

/** A browser may refuse any storage, as in a frame. */
function stored() {
  try {
    const own = Object.entries(localStorage).filter(([key]) => key.startsWith(STORE));
    return Object.fromEntries(own.map(([key, text]) => [key.slice(STORE.length), text]));
  } catch {
    return {};
  }
}

function start() {
  const worker = new Worker("worker.js", { type: "module" });
  const fonts = fontsLoaded();
  const watch = () => setTimeout(() => fail("its Python runtime does not answer"), PATIENCE_MS);
  let watchdog = watch();
  worker.postMessage({ stored: stored(), link: location.hash.slice(1) });
  const player = mount(live, (messages) => worker.postMessage({ messages: JSON.stringify(messages) }));
  worker.onerror = () => fail("its scripts did not load");
  worker.onmessage = async ({ data }) => {
    clearTimeout(watchdog);
    if (data.failure) return fail(data.failure);
    if (data.progress) {
      [bar.hidden, bar.value, note.textContent, watchdog] = [false, data.progress, data.text, watch()];
      return;
    }
    /** @type {import("./player.js").Frame} */
    const frame = JSON.parse(data.frame);
    if (!still.hidden) await fonts;
    [still.hidden, live.className] = [true, ""];
    player.receive(frame);
    if (frame.link) {
      history.replaceState(null, "", `#${frame.link}`);
      navigator.clipboard?.writeText(location.href).catch(() => {});
    }
    try {
      for (const [key, text] of Object.entries(frame.store ?? {})) localStorage.setItem(STORE + key, text);
    } catch {
      player.send({ type: "unkept" });
    }
  };
  addEventListener("hashchange", () => player.send({ type: "link", text: location.hash.slice(1) }));
}

if (location.protocol === "file:") fail("it was opened as a file, and needs a web server");
else start();
