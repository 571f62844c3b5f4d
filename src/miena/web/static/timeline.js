// Draws the playhead and the chosen stretch on a session's timeline, and lets both be dragged.

const GRIP_PX = 16;
const TAP_PX = 6;
const EXERCISES_Y = [20, 66]; // Their lane in the drawing, with a margin for a finger.

export class Timeline {
  time = null;
  stretch = null; // [start, end] in seconds.

  constructor(duration, { onTap, onDrag, onExercises }) {
    Object.assign(this, { duration, onTap, onDrag, onExercises });
  }

  // The drawing is replaced after each edit.
  attach(holder) {
    this.svg = holder.querySelector("svg");
    if (!this.svg) return;
    this.width = Number(holder.dataset.width);
    const bottom = this.svg.viewBox.baseVal.height - 20;
    this.svg.insertAdjacentHTML("beforeend", `<rect class="stretch" y="20" height="${bottom - 20}"/><line class="playhead" y1="20" y2="${bottom}"/>`);
    this.svg.onpointerdown = (event) => this.#follow(event);
    this.show();
  }

  show(changes = {}) {
    Object.assign(this, changes);
    if (!this.svg) return;
    const x = (time) => (Math.min(time, this.duration) / this.duration) * this.width;
    const [start, end] = this.stretch ?? [0, 0];
    const [band, line] = this.svg.querySelectorAll(".stretch, .playhead");
    band.setAttribute("x", x(start));
    band.setAttribute("width", Math.max(0, x(end) - x(start)));
    line.style.display = this.time === null ? "none" : "";
    for (const name of ["x1", "x2"]) line.setAttribute(name, x(this.time ?? 0));
  }

  #pointAt = (clientX, clientY = 0) => new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());

  #timeAt = (clientX) => (this.#pointAt(clientX).x / this.width) * this.duration;

  #within = (time) => Math.max(0, Math.min(this.duration, time));

  // From an edge of the stretch a drag moves that edge, from its inside all of it.
  #dragged(from, grip) {
    const between = (fixed) => (to) => [fixed, to].map(this.#within).sort((a, b) => a - b);
    if (!this.stretch) return between(from);
    const [start, end] = this.stretch;
    const [near, far] = Math.abs(from - start) < Math.abs(from - end) ? [start, end] : [end, start];
    const inside = start < from && from < end;
    if (Math.abs(from - near) < (inside ? Math.min(grip, (end - start) / 3) : grip)) return between(far);
    if (!inside) return between(from);
    return (to) => {
      const shift = Math.max(-start, Math.min(this.duration - end, to - from));
      return [start + shift, end + shift];
    };
  }

  #follow(down) {
    const { svg } = this;
    const from = this.#timeAt(down.clientX);
    const grip = this.#timeAt(down.clientX + GRIP_PX) - from;
    const { y } = this.#pointAt(down.clientX, down.clientY);
    const held = this.stretch && this.stretch[0] - grip < from && from < this.stretch[1] + grip;
    if (!held && EXERCISES_Y[0] <= y && y <= EXERCISES_Y[1]) this.onExercises(from);
    const stretchTo = this.#dragged(from, grip);
    let dragging = false;
    svg.setPointerCapture(down.pointerId);
    svg.onpointermove = ({ clientX }) => {
      dragging ||= Math.abs(clientX - down.clientX) > TAP_PX;
      if (dragging) this.onDrag(stretchTo(this.#timeAt(clientX)), this.#within(this.#timeAt(clientX)));
    };
    svg.onpointerup = () => dragging || this.onTap(this.#within(from));
    svg.onlostpointercapture = () => (svg.onpointermove = svg.onpointerup = null);
  }
}
