// The controls of a live picture. Python draws; this sends it one request at a time, so that a slow
// kernel builds up no queue, and an old answer never undoes what the learner did since.

const TICK = 120; // milliseconds between two steps of a picture that plays

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function button(label, onclick) {
  return element("button", { type: "button", onclick }, label);
}

// Each of these makes the parts of one control, around the `input` that holds its value.

function textBox(control, view) {
  const input = element("input", { type: "text", spellcheck: false });
  input.oninput = () => view.ask(control.name, input.value);
  return { input, parts: [element("label", {}, control.label || control.name, input)] };
}

function dropdown(control, view) {
  const input = element("select", {}, ...control.options.map((name) => new Option(name, name)));
  input.onchange = () => view.ask(control.name, input.value);
  return { input, parts: [element("label", {}, control.label || control.name, input)] };
}

function slider(control, view) {
  const input = element("input", { type: "range", min: control.low, max: control.high });
  const readout = element("output", {});
  const moveTo = (value) => {
    input.value = value; // it stops at its ends
    view.ask(control.name, (readout.value = input.value));
  };
  input.oninput = () => moveTo(input.value);
  const label = element("label", {}, control.label || control.name, input);
  const buttons = [
    button("Start", () => moveTo(control.low)),
    button("Back", () => moveTo(input.valueAsNumber - 1)),
    button("Next", () => moveTo(input.valueAsNumber + 1)),
  ];
  return { input, readout, parts: [...(control.steps ? buttons : []), label, readout] };
}

function player(control, view) {
  const input = { value: control.low }; // the picture itself shows the count
  let timer = null;
  const pause = () => {
    timer = clearInterval(timer);
    play.textContent = "Play";
  };
  const tick = () => {
    const next = Math.min(input.value + control.plays, control.high);
    if (!play.isConnected || next === input.value) pause();
    else if (!view.waiting) view.ask(control.name, next, { isTick: true });
  };
  const play = button("Play", () => {
    if (timer) return pause();
    if (input.value === control.high) view.ask(control.name, (input.value = control.low));
    timer = setInterval(tick, TICK);
    play.textContent = "Pause";
  });
  const reset = button("Reset", () => {
    pause();
    view.ask(control.name, control.low);
  });
  return { input, parts: [play, reset] };
}

class LiveView {
  waiting = null; // the request that Python has not answered yet
  queue = new Map(); // the latest value that was asked for since then, for each control
  refused = null; // the name of the control that the message is about
  made = new Map();

  constructor(model) {
    this.model = model;
    [this.bar, this.problem, this.picture] = ["mt-bar", "mt-problem", "mt-picture"].map(
      (className) => element("div", { className }),
    );
    this.root = element("div", { className: "mt-view" }, this.bar, this.problem, this.picture);
    this.problem.setAttribute("role", "alert");
    // JupyterLab would take the arrow keys for itself. It may keep Shift+Enter and Ctrl+S.
    this.bar.onkeydown = (event) => {
      if (!event.shiftKey && !event.ctrlKey && !event.metaKey) event.stopPropagation();
    };
    followPointer(this.picture);
    this.picture.addEventListener("click", (event) => {
      const setting = event.target.closest("[data-set]")?.dataset.set.match(/^(\w+)=(.*)$/);
      if (setting) this.ask(setting[1], setting[2]);
    });
    model.on("change:shown", () => this.update());
    this.update();
  }

  ask(name, value, { isTick = false } = {}) {
    this.queue.delete(name);
    this.queue.set(name, { name, value, isTick, ticket: String(Math.random()) });
    if (!this.waiting) this.sendNext();
  }

  sendNext() {
    [this.waiting] = this.queue.values();
    this.root.setAttribute("aria-busy", Boolean(this.waiting));
    if (!this.waiting) return;
    const { name, value, ticket } = this.waiting;
    this.queue.delete(name);
    this.model.send({ name, value, ticket });
  }

  update() {
    const { markup, controls, ticket, problem } = this.model.get("shown");
    if (markup !== this.markup) {
      this.picture.innerHTML = this.markup = markup;
      this.picture.classList.remove("pointing");
    }
    if (this.waiting && this.waiting.ticket === ticket) {
      if (problem || !this.waiting.isTick) {
        this.problem.textContent = problem;
        this.refused = problem ? this.waiting.name : null;
      }
      this.sendNext();
    }
    if (!this.waiting) this.showControls(controls);
  }

  // A control that changes only in value keeps its element, and so keeps the keyboard's focus.
  showControls(controls) {
    const old = this.made;
    this.made = new Map();
    for (const { value, ...control } of controls) {
      const key = JSON.stringify(control);
      const made = old.get(key) ?? this.make(control);
      const isBeingTyped = made.input === document.activeElement || control.name === this.refused;
      if (control.kind !== "Text" || !isBeingTyped) made.input.value = value;
      if (made.readout) made.readout.value = value;
      this.made.set(key, made);
    }
    for (const [key, { box }] of old) if (!this.made.has(key)) box.remove();
    [...this.made.values()].forEach(({ box }, i) => {
      if (this.bar.children[i] !== box) this.bar.insertBefore(box, this.bar.children[i] ?? null);
    });
  }

  make(control) {
    const kinds = { Text: textBox, Choice: dropdown, Slider: control.plays ? player : slider };
    const made = kinds[control.kind](control, this);
    const box = element("div", { className: `mt-control mt-${control.name}` }, ...made.parts);
    return { ...made, box };
  }
}

// An <mt-live> element holds a still. It says when it enters the page, which may be before or after
// its widget has arrived from the kernel.
if (!customElements.get("mt-live")) {
  class Anchor extends HTMLElement {
    connectedCallback() {
      document.dispatchEvent(new CustomEvent(this.dataset.anchor, { detail: this }));
    }
  }
  customElements.define("mt-live", Anchor);
}

function initialize({ model }) {
  const name = model.get("anchor");
  const views = new Map();
  const cover = ({ detail: anchor }) => {
    if (views.has(anchor)) return;
    views.set(anchor, new LiveView(model));
    anchor.querySelector(".mt-view")?.remove(); // from before the notebook was closed and reopened
    anchor.append(views.get(anchor).root);
    anchor.onclick = (event) => followLink(event, anchor.firstChild);
  };
  const uncover = () => {
    document.removeEventListener(name, cover);
    views.forEach((view) => view.root.remove());
  };
  document.addEventListener(name, cover);
  document.querySelectorAll(`[data-anchor="${name}"]`).forEach((detail) => cover({ detail }));
  model.on("comm_live_update", uncover); // the kernel has restarted
  return uncover;
}

// JupyterLab has taught the still's links to open a notebook in a tab, and knows nothing of ours.
function followLink(event, still) {
  const link = event.target.closest(".mt-view a:not([download])");
  if (!link) return;
  event.preventDefault();
  [...still.querySelectorAll("a")].find((twin) => twin.text === link.text)?.click();
}

export default { initialize, render: ({ model, el }) => void el.append(new LiveView(model).root) };
