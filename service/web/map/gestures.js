// Moving about a map with a pointer or the arrow keys.

const DRAG_PIXELS = 4;
const KEY_PIXELS = 60;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Calls `pan(right, down)` in pixels; and `point(at)`, `choose(at)` and `zoomAt(at)` with `{ x, y }`. */
export function listen(canvas, { pan, point, choose, zoomAt }) {
  const at = (event) => ({ x: event.offsetX, y: event.offsetY });
  let held = null;
  let dragged = false;

  canvas.addEventListener("pointerdown", (event) => {
    [held, dragged] = [at(event), false];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => (held = null));
  canvas.addEventListener("pointermove", (event) => {
    if (!held) return point(at(event));
    const [right, down] = [event.offsetX - held.x, event.offsetY - held.y];
    dragged ||= Math.hypot(right, down) > DRAG_PIXELS;
    if (!dragged) return;
    held = at(event);
    pan(right, down);
  });
  canvas.addEventListener("pointerleave", () => point(null));
  canvas.addEventListener("click", (event) => {
    // A finger cannot hover, so its tap shows the tip.
    if (!dragged) (event.pointerType === "touch" ? point : choose)(at(event));
  });
  canvas.addEventListener("dblclick", (event) => zoomAt(at(event)));
  canvas.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    pan(...ARROWS[event.key].map((sign) => sign * KEY_PIXELS));
  });
}
