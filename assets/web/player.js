// Draws what Python sends, and sends back what the user does. It knows no op and no rule.
// Every text goes through textContent or onto a canvas, so none can become markup.

/**
 * @typedef {[string, ...any[]]} Shape
 * @typedef {{type: string, [more: string]: any}} Message
 * @typedef {{kind: string, key: string, label?: string, value?: any, hint?: string, tone?: string, off?: boolean,
 *   options?: string[], most?: number, size?: number[], shapes?: Shape[], children?: Control[]}} Control
 * @typedef {{layers?: Record<string, Shape[]>, camera?: number[], regions?: Record<string, Control[]>,
 *   colours?: Record<string, string>, keys?: string[], focus?: string, wait?: number, link?: string,
 *   download?: string[], store?: Record<string, string>}} Frame
 */

const REGIONS = ["bar", "side", "steps", "status", "foot", "detail"];
const LAYERS = { grid: false, scene: true, marks: true, overlay: false }; // Whether each moves with the camera.
/** @type {Record<string, string>} */
const FONTS = {
  sans: "400 1px 'Wiregrad Sans', 'DejaVu Sans', Verdana, sans-serif",
  bold: "700 1px 'Wiregrad Sans', 'DejaVu Sans', Verdana, sans-serif",
  italic: "italic 400 1px 'Wiregrad Serif', 'DejaVu Serif', Georgia, serif",
  mono: "400 1px 'Wiregrad Mono', 'DejaVu Sans Mono', monospace",
};

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {HTMLElement} [parent]
 */
function make(tag, className, parent) {
  const element = Object.assign(document.createElement(tag), { className });
  parent?.append(element);
  return element;
}

/** @type {WeakMap<Shape, OffscreenCanvas>} */
const images = new WeakMap();

/** @param {Shape} shape */
function imageOf(shape) {
  let image = images.get(shape);
  if (!image) {
    const [across, down, packed] = shape.slice(5);
    const bytes = Uint8ClampedArray.from(atob(packed), (letter) => letter.charCodeAt(0));
    image = new OffscreenCanvas(across, down);
    image.getContext("2d")?.putImageData(new ImageData(bytes, across, down), 0, 0);
    images.set(shape, image);
  }
  return image;
}

/** @param {CanvasRenderingContext2D} pen @param {Shape[]} shapes */
function draw(pen, shapes) {
  Object.assign(pen, { imageSmoothingEnabled: false, lineJoin: "round", fontKerning: "none" });
  for (const shape of shapes) {
    const [kind, a, b, c, d, e, f, g] = shape;
    if (kind === "text") {
      pen.font = FONTS[f].replace("1px", `${d}px`);
      pen.fillStyle = e;
      pen.fillText(c, a, b, g);
    } else if (kind === "cells") {
      pen.drawImage(imageOf(shape), a, b, c, d);
    } else {
      const path = new Path2D(a);
      if (b) Object.assign(pen, { fillStyle: b }).fill(path);
      if (c) Object.assign(pen, { strokeStyle: c, lineWidth: d }).stroke(path);
    }
  }
}

/** Cleared, and scaled to CSS pixels. @param {HTMLCanvasElement} canvas @param {number[]} size */
function penFor(canvas, [width, height]) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** Makes a parent's children match, and keeps those that it can, so that typing and focus go on.
 * @param {HTMLElement} parent @param {Control[]} controls @param {(message: Message) => void} send */
function reconcile(parent, controls, send) {
  const old = new Map([...parent.children].map((child) => [child.getAttribute("data-key"), child]));
  const wanted = new Set(controls.map((control) => control.key));
  for (const [key, child] of old) if (!wanted.has(key ?? "")) child.remove();
  controls.forEach((control, place) => {
    const element = /** @type {HTMLElement} */ (old.get(control.key) ?? created(control, send));
    if (parent.children[place] !== element) parent.insertBefore(element, parent.children[place] ?? null);
    element.dataset.tone = control.tone ?? "";
    update(element, control, send);
  });
}

/** @param {Control} control @param {(message: Message) => void} send */
function created({ kind, key }, send) {
  const isInput = ["field", "entry", "choice", "check", "slider"].includes(kind);
  const tag = isInput ? "label" : kind === "button" ? "button" : kind === "drawing" ? "canvas" : "div";
  const element = make(tag, `wg-${kind}`);
  element.dataset.key = key;
  if (kind === "button") element.onclick = () => send({ type: "act", key, text: "" });
  if (!isInput) return element;
  make("span", "", element);
  const input = make(kind === "choice" ? "select" : "input", "", element);
  const act = () => send({ type: "act", key, text: kind === "check" ? String(Reflect.get(input, "checked")) : input.value });
  if (input instanceof HTMLInputElement) {
    input.type = kind === "check" ? "checkbox" : kind === "slider" ? "range" : "text";
    Object.assign(input, { autocapitalize: "off", autocomplete: "off", spellcheck: false, enterKeyHint: "go" });
  }
  // A field holds a value, which also counts when it is left. An entry is sent by Enter alone.
  if (kind === "entry") input.onkeydown = (event) => event.key === "Enter" && act();
  else input[kind === "slider" ? "oninput" : "onchange"] = act;
  if (kind === "entry") Object.assign(make("button", "wg-button", element), { onclick: act });
  return element;
}

/** @param {HTMLElement} element @param {Control} control @param {(message: Message) => void} send */
function update(element, control, send) {
  const { kind, label = "", value, hint = "", options, size = [0, 0] } = control;
  const input = element.children[1];
  if (control.children) {
    reconcile(element, control.children, send);
  } else if (element instanceof HTMLCanvasElement) {
    Object.assign(element, { role: "img", ariaLabel: label });
    Object.assign(element.style, { width: `${size[0]}px`, height: `${size[1]}px` });
    draw(penFor(element, size), control.shapes ?? []);
  } else if (input instanceof HTMLSelectElement || input instanceof HTMLInputElement) {
    element.children[kind === "entry" ? 2 : 0].textContent = label;
    input.ariaLabel = kind === "entry" ? hint : label || hint;
    if (input instanceof HTMLInputElement) Object.assign(input, { placeholder: hint, max: control.most ?? "" });
    if (options && String(options) !== element.dataset.options) {
      input.replaceChildren(...options.map((option) => new Option(option, option)));
      element.dataset.options = String(options);
    }
    if (kind === "check") Object.assign(input, { checked: value });
    else if (kind !== "field" && kind !== "entry") input.value = value;
    else if (value !== element.dataset.value) input.value = kind === "entry" ? "" : value;
    element.dataset.value = value;
  } else {
    Object.assign(element, { textContent: label, title: hint, disabled: control.off ?? false });
  }
}

/** @param {HTMLCanvasElement} canvas @param {(message: Message) => void} send */
function followPointer(canvas, send) {
  /** @type {Map<number, number[]>} */
  const fingers = new Map();
  let [isPinch, lastRelease] = [false, [-1e9, 0, 0]];
  /** @param {MouseEvent} event */
  const place = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  /** @param {string} type @param {PointerEvent} event */
  const about = (type, event) => ({ type, at: place(event), shift: event.shiftKey, ctrl: event.ctrlKey || event.metaKey });
  const span = () => {
    const [[x0, y0], [x1, y1]] = [...fingers.values()];
    return [(x0 + x1) / 2, (y0 + y1) / 2, Math.hypot(x1 - x0, y1 - y0) || 1];
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, place(event));
    isPinch = fingers.size > 1;
    send(isPinch ? { type: "cancel" } : { ...about("press", event), button: event.button });
  };
  canvas.onpointermove = (event) => {
    const before = fingers.size > 1 ? span() : null;
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, place(event));
    if (before) send({ type: "zoom", from: before.slice(0, 2), at: span().slice(0, 2), factor: span()[2] / before[2] });
    else if (!isPinch) send(about("move", event));
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    const [[x, y], [time, lastX, lastY]] = [place(event), lastRelease];
    const double = event.timeStamp - time < 400 && Math.hypot(x - lastX, y - lastY) < 12;
    lastRelease = [event.timeStamp, x, y];
    fingers.delete(event.pointerId);
    send(isPinch || event.type === "pointercancel" ? { type: "cancel" } : { ...about("release", event), double });
    isPinch &&= fingers.size > 0;
  };
  canvas.onpointerleave = () => send({ type: "leave" });
  canvas.addEventListener("wheel", (event) => {
    // Until the canvas is clicked, the wheel goes on scrolling the page.
    if (!event.ctrlKey && !canvas.matches(":focus")) return;
    event.preventDefault();
    const notches = Math.max(-3, Math.min(3, event.deltaY / (event.deltaMode ? 3 : event.ctrlKey ? 30 : 100)));
    send({ type: "zoom", from: place(event), at: place(event), factor: 1.2 ** -notches });
  });
}

/** A later move stands for an earlier one, and zooms multiply. @param {Message[]} queue @param {Message} message */
function enqueue(queue, message) {
  const last = queue.at(-1);
  if (last?.type !== message.type || !["move", "zoom", "look", "tick"].includes(message.type)) queue.push(message);
  else if (message.type === "zoom") Object.assign(last, { at: message.at, factor: last.factor * message.factor });
  else Object.assign(last, message);
}

/**
 * @param {HTMLElement} host
 * @param {(messages: Message[]) => void} post Each post is answered by one call of `receive`.
 */
export function mount(host, post) {
  const root = make("div", "wg-player", host);
  const regions = Object.fromEntries(REGIONS.map((name) => [name, make("div", `wg-region wg-${name}`)]));
  const canvas = Object.assign(make("canvas", "wg-canvas"), { tabIndex: 0, role: "application" });
  canvas.ariaLabel = "The graph. The arrow keys choose a node and change its number.";
  regions.status.ariaLive = "polite";
  const { bar, side, steps, status, foot, detail } = regions;
  make("div", "wg-middle").append(canvas, steps, status, foot);
  make("div", "wg-body", root).append(side, /** @type {HTMLElement} */ (canvas.parentElement), detail);
  root.prepend(bar);
  root.dataset.lmSuppressShortcuts = "true"; // JupyterLab would take B for a new cell.

  /** @type {Message[]} */
  let queue = [];
  /** @type {Record<string, Shape[]>} */
  const layers = {};
  let [camera, keys, isWaiting, timer, looks] = [[0, 0, 1], [""], false, 0, ""];

  const flush = () => {
    if (isWaiting || !queue.length) return;
    clearTimeout(timer);
    isWaiting = true;
    post(queue);
    queue = [];
  };
  /** @param {Message} message */
  const send = (message) => {
    enqueue(queue, message);
    flush();
  };
  const paint = () => {
    const pen = penFor(canvas, [canvas.clientWidth, canvas.clientHeight]);
    for (const [name, moves] of Object.entries(LAYERS)) {
      pen.save();
      if (moves) pen.transform(camera[2], 0, 0, camera[2], camera[0], camera[1]);
      draw(pen, layers[name] ?? []);
      pen.restore();
    }
  };
  /** The theme is dark wherever the text around the player is light, whatever made it so. */
  const look = () => {
    const [red, green, blue] = (getComputedStyle(host).color.match(/[\d.]+/g) ?? []).map(Number);
    const widths = Object.fromEntries(REGIONS.map((name) => [name, regions[name].clientWidth]));
    const now = { size: [canvas.clientWidth, canvas.clientHeight], widths, dark: red + green + blue > 384 };
    if (canvas.clientWidth && JSON.stringify(now) !== looks) send({ type: "look", first: !looks, ...now });
    if (canvas.clientWidth) looks = JSON.stringify(now);
  };

  followPointer(canvas, send);
  root.onkeydown = (event) => {
    event.stopPropagation();
    const name = event.key.length === 1 ? event.key.toUpperCase() : event.key;
    const chord = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.shiftKey ? "Shift+" : "") + name;
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping && name === "Escape") canvas.focus();
    if (isTyping || event.altKey || !keys.includes(chord) || (name === "Enter" && event.target !== canvas)) return;
    event.preventDefault();
    send({ type: "key", chord });
  };
  const [sizes, themes, scheme] = [new ResizeObserver(look), new MutationObserver(look), matchMedia("(prefers-color-scheme: dark)")];
  for (const element of [canvas, side, detail]) sizes.observe(element);
  for (const element of [document.documentElement, document.body]) themes.observe(element, { attributes: true });
  scheme.addEventListener("change", look);

  return {
    send,
    /** @param {Frame} frame */
    receive(frame) {
      Object.assign(layers, frame.layers);
      [camera, keys, isWaiting] = [frame.camera ?? camera, frame.keys ?? keys, false];
      for (const [name, colour] of Object.entries(frame.colours ?? {})) root.style.setProperty(`--wg-${name}`, colour);
      for (const [name, controls] of Object.entries(frame.regions ?? {})) reconcile(regions[name], controls, send);
      paint();
      const focused = frame.focus && root.querySelector(`[data-key="${CSS.escape(frame.focus)}"] input`);
      if (focused instanceof HTMLInputElement) {
        focused.focus();
        focused.select();
      }
      if (frame.download) {
        const href = URL.createObjectURL(new Blob([frame.download[1]], { type: "application/json" }));
        Object.assign(document.createElement("a"), { href, download: frame.download[0] }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60_000);
      }
      if (frame.wait !== undefined) timer = window.setTimeout(() => send({ type: "tick" }), frame.wait);
      flush();
    },
    close() {
      clearTimeout(timer);
      for (const observer of [sizes, themes]) observer.disconnect();
      scheme.removeEventListener("change", look);
      root.remove();
    },
  };
}

/** So that the first drawing is not made in a stand-in. */
export function fontsLoaded() {
  return Promise.allSettled(Object.values(FONTS).map((font) => document.fonts.load(font)));
}
